"""What is known of models apart from any run: their vocabularies, list prices and context windows."""
