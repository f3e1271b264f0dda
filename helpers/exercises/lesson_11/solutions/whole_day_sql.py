whole_day_sql = "SELECT COUNT(*) = 3 * 24 FROM weather WHERE weather_date = :day"
