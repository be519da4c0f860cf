"""What a project declares and installs."""
