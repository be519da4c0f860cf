"""Clients, their transports and their authentication."""
