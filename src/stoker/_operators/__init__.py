"""The operators that serve any kind of data. Importing a module registers its operators."""
