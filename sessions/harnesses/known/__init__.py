"""One module for each harness that is built in. Each defines `HARNESS`, and is found without being listed."""
