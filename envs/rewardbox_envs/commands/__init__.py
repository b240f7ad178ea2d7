"""The subcommands that make or prepare tasks."""
