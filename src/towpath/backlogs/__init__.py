"""The files in which other tools keep work. Each format is one module, and `registry` lists them."""
