complete_day_sql = "SELECT count(*) = 3, min(scheduled) > 0 FROM daily WHERE flight_date = '{{ ds }}'"
