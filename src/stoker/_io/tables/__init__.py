"""The reader of text tables and lists, as programs, spreadsheets and people save them."""
