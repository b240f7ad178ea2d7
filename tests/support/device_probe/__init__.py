"""A judge that reports what its children can do under the profile for devices."""
