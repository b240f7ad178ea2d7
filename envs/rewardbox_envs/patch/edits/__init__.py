"""From a reply to edited files. Read `parsing`, then `applying`, `paths` and `indentation`."""
