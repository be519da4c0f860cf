"""Everything we know about the SDK. The engine finds the rules by walking this package."""
