"""The published studies: scenarios, runner, tables, claims and validation against R."""
