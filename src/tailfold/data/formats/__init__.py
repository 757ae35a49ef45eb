"""One module for each kind of file. `tailfold.data.tables` chooses among them."""
