"""How time grows with size: each case is run at a usual size and at ten times that."""
