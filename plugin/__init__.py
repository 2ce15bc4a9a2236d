"""The plugin's life cycle, menu and dock widgets."""
