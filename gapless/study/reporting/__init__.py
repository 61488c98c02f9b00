"""The statistics, tables, figures and documents that make up a report."""
