"""What a child may see and do. Start with `confinement`."""
