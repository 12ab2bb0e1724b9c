# The worker reads some scopes' team access once in so many polls.
POLLS_PER_TEAM_READ = 2
