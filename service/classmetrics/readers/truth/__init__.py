"""Truth in a table of its own. Both sides are read as any table is, and leave as ordinary tables of joined rows."""
