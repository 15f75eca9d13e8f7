"""What every game is made of: the contract, parameter tables, buttons, fields and shapes."""
