ways_to_wait = {
    "partner_files": "deferrable",
    "nightly_ledger": "reschedule",
    "replica_lag": "poke",
}
