"""Writers of other formats, one in each module. Each streams a table, and says what it had to leave out."""
