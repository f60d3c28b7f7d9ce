"""What a lesson is: its values, its file, its trigger, and the words that an agent is given."""
