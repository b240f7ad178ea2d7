"""The layouts of the datasets that people train on."""
