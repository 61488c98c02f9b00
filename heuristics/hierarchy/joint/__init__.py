"""The heuristic `joint`: a search over trees that fits all the tables of each together."""
