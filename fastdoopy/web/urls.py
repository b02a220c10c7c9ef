"""Maps the site's paths to its views."""

from django.contrib.auth.views import LogoutView
from django.urls import include, path

from fastdoopy.web.views import accounts, administration, data, errors, runs, uploads

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error

_DATA_SET = [
    path("", data.detail, name="data-set"),
    path("report/", data.report, name="data-report"),
    path("archive/", data.download_archive, name="archive"),
    path("files/<int:number>/chunk/", uploads.chunk, name="chunk"),
    path("files/<int:number>/original/", data.download_original, name="original"),
    path("files/<int:number>/text/", data.download_text, {"suffix": ""}, name="text"),
    path("files/<int:number>/gzip/", data.download_text, {"suffix": ".gz"}, name="gzip"),
    path("rename/", data.rename, name="rename"),
    path("cancel/", data.cancel, name="cancel-import"),
    path("retry/", data.retry, name="retry-import"),
    path("separate/", data.separate, name="separate"),
    path("delete/", data.delete, name="delete-data-set"),
]
_RUN = [
    path("", runs.detail, name="run"),
    path("files/<int:number>/", runs.download, name="result"),
    path("files/<int:number>/show/", runs.show, name="show"),
    path("files/<int:number>/table/", runs.table, name="table"),
    path("zip/", runs.download_all, name="zip"),
    path("lists/<slug:key>/", runs.download_list, name="list"),
    path("keep/", runs.keep_reads, name="keep-reads"),
    path("cancel/", runs.cancel, name="cancel-run"),
    path("delete/", runs.delete, name="delete-run"),
]
_ACCOUNT = [
    path("", administration.account, name="account"),
    path("approve/", administration.approve, name="approve"),
    path("reset/", administration.reset_password, name="reset-password"),
    path("delete/", administration.delete_account, name="delete-account"),
]

urlpatterns = [
    path("", data.home, name="home"),
    path("data/", data.listing, name="data"),
    path("data/uploads/", uploads.begin, name="uploads"),
    path("data/sample/", data.add_sample, name="sample"),
    path("data/offered/", data.browse, name="offered"),
    path("data/<uuid:id>/", include(_DATA_SET)),
    path("jobs/", runs.jobs, name="jobs"),
    path("jobs/<slug:name>/", runs.new, name="job"),
    path("runs/", runs.history, name="history"),
    path("runs/<uuid:id>/", include(_RUN)),
    path("administration/", administration.overview, name="administration"),
    path("administration/accounts/<int:id>/", include(_ACCOUNT)),
    path("sign-in/", accounts.SignIn.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("register/", accounts.register, name="register"),
    path("set-up/<str:token>/", accounts.set_up, name="set-up"),
    path("password/", accounts.ChangePassword.as_view(), name="change-password"),
    path("password/<uidb64>/<token>/", accounts.SetPassword.as_view(), name="set-password"),
]
