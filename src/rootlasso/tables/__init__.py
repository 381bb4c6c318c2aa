"""Tables as users have them: reading files, encoding columns, and the model file."""
