"""What the judges of Python share. All of it runs in the sandbox."""
