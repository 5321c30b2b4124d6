"""Reading tables, writing folders, and stored formats."""
