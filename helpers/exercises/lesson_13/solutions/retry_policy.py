from requests.adapters import Retry

policy = Retry(total=3, backoff_factor=0.5, status_forcelist=[429, 500, 502, 503, 504])
