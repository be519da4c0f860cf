"""What a project has of the SDK: its servers, handlers, clients and release. Rules share it; none lives here."""
