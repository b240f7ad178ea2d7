"""What the probes of the Python kinds share. Read `probes` first, and then `functions`."""
