"""Reading whole files."""
