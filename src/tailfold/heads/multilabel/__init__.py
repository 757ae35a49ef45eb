"""PAI's classifier and its balanced losses."""
