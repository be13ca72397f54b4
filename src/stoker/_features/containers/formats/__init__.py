"""Files that hold many records. Each format has a module that finds where its records lie."""
