"""Single runs, looked at closely enough for a picture.

A result's own samples may lie either side of a peak. So a run that can be repeated is run again, alone, and recorded
wherever anything happens. Only if it cannot are its recorded samples used, with a caveat.
"""
