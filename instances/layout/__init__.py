"""Every guess about an input's layout. The readers only carry out what is decided here.

Where two readings are plausible, a rule refuses, and names the options that give each.
"""
