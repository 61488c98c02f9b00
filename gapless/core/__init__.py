"""What every problem and solver stands on: `Problem`, `Incumbent`, `Budget` and `Result`."""
