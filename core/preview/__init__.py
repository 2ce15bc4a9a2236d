"""Interactive previews: the class map of the current view, refitted whenever the samples change."""
