"""The commands `audit`, `report` and `rescore`: a reward before training, and afterwards."""
