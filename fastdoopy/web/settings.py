"""Holds Django's settings that are the same everywhere. `server` adds the deployment's."""

from datetime import timedelta
from typing import Any

UPLOAD_CHUNK_SIZE = 8 << 20
LARGEST_FORM = 64 << 20  # with its lists of patterns or names
REQUEST_THREADS = 48  # a download that is decompressed on the way holds one
DEPLOYMENT: Any = None
SET_UP_TOKEN = ""  # each start has its own, which is printed and never stored

INSTALLED_APPS = [
    "fastdoopy.web",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "fastdoopy.web.middleware.Safeguards",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.static", "fastdoopy.web.templatetags.display"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
ROOT_URLCONF = "fastdoopy.web.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"  # the browser shows its own
USE_I18N = False
LOGGING_CONFIG = None

STATIC_URL = "static/"
WHITENOISE_USE_FINDERS = True  # so there is nothing to collect
WHITENOISE_ALLOW_ALL_ORIGINS = False

DATA_UPLOAD_MAX_MEMORY_SIZE = UPLOAD_CHUNK_SIZE
DATA_UPLOAD_MAX_NUMBER_FIELDS = 4096  # `compare` takes 2,048 samples
FILE_UPLOAD_PERMISSIONS = 0o600

AUTH_USER_MODEL = "web.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"

# A name is locked only for the address that failed, so nobody can lock a colleague out from afar.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_HANDLER = "fastdoopy.web.lockouts.LockoutHandler"
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_SENSITIVE_PARAMETERS = ["username"]  # which may be a password in the wrong box
AXES_LOCKOUT_CALLABLE = "fastdoopy.web.views.errors.locked_out"

# Browsers share cookies between the ports of a host, where other Django sites may be.
SESSION_COOKIE_NAME = "fastdoopy_session"
CSRF_COOKIE_NAME = "fastdoopy_csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "fastdoopy.web.views.errors.stale_form"
