"""Training the stance classifier of the fact checks: `python -m train.stance --data DIR`."""
