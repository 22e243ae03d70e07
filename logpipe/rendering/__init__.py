"""How results are shown, whatever they are about: tables, figures, pages and PNG files."""
