"""Whether verdicts and scores agree with known ones. Each `known_` module is for `make agree`."""
