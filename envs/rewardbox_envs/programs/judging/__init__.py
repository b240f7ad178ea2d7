"""What the judge of programs uses. All of it runs in the sandbox."""
