"""Raw scans to the template's topology, with a verdict."""
