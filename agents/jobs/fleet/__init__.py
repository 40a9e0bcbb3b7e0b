"""Jobs on other machines. Temporal says which worker runs a job; all else passes over a link to the bots."""
