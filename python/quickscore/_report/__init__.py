"""Results, and their forms as text, tables, pictures and pages."""
