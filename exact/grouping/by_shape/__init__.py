"""The method for a nominal side: list one side's partitions, and complete each on the other."""
