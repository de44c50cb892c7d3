"""Result types, with their wording and plots."""
