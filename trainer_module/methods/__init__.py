"""A method owns how weights are uncertain and how members are formed."""
