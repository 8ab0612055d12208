import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import terms_exchange.models.crawlers
import terms_exchange.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="AddressList",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", terms_exchange.models.fields.ExactCharField(max_length=255, unique=True)),
                ("networks", models.JSONField(default=list)),
                ("fetched_at", models.FloatField(default=0)),
                ("checked_at", models.FloatField(default=0)),
                ("error", models.TextField(blank=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="Who or what will use it.", max_length=100, verbose_name="name"
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                (
                    "last_used_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last used"),
                ),
                (
                    "revoked_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="revoked"),
                ),
            ],
            options={
                "verbose_name": "API token",
                "verbose_name_plural": "API tokens",
                "ordering": ("-pk",),
            },
        ),
        migrations.CreateModel(
            name="Counter",
            fields=[
                ("id", terms_exchange.models.fields.DigestField(primary_key=True, serialize=False)),
                ("count", models.BigIntegerField()),
                ("keep_until", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Crawler",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=64,
                        unique=True,
                        validators=[terms_exchange.models.crawlers.validate_name],
                        verbose_name="name",
                    ),
                ),
                ("operator", models.CharField(blank=True, max_length=100, verbose_name="operator")),
                (
                    "purpose",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("search", "search"),
                            ("agent", "agent"),
                            ("train-ai", "train-ai"),
                            ("archive", "archive"),
                            ("research", "research"),
                        ],
                        max_length=16,
                        verbose_name="purpose",
                    ),
                ),
                (
                    "robots_only",
                    models.BooleanField(default=False, verbose_name="only a name in robots.txt"),
                ),
                (
                    "referrer_hosts",
                    models.JSONField(blank=True, default=list, verbose_name="sends visitors from"),
                ),
                (
                    "addresses_url",
                    models.CharField(
                        blank=True, max_length=255, verbose_name="published addresses"
                    ),
                ),
                ("source", models.CharField(blank=True, max_length=255, verbose_name="source")),
                ("enabled", models.BooleanField(default=True, verbose_name="in use")),
                ("shipped", models.JSONField(editable=False, null=True)),
            ],
            options={
                "verbose_name": "named crawler",
                "verbose_name_plural": "named crawlers",
                "ordering": ("name",),
            },
        ),
        migrations.CreateModel(
            name="Generation",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False),
                ),
                ("token", models.CharField(default="", max_length=32)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LogHead",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False),
                ),
                ("size", models.PositiveBigIntegerField(default=0)),
                (
                    "hash",
                    models.CharField(
                        default="0000000000000000000000000000000000000000000000000000000000000000",
                        max_length=64,
                    ),
                ),
                ("checkpoint", models.TextField(default="")),
                ("archived_size", models.PositiveBigIntegerField(default=0)),
                (
                    "archived_hash",
                    models.CharField(
                        default="0000000000000000000000000000000000000000000000000000000000000000",
                        max_length=64,
                    ),
                ),
                ("archived_checkpoint", models.TextField(default="")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Nonce",
            fields=[
                ("id", terms_exchange.models.fields.DigestField(primary_key=True, serialize=False)),
                ("keep_until", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="OfferedCrawler",
            fields=[
                ("name", models.CharField(max_length=64, primary_key=True, serialize=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Operator",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "pinned_keys",
                    models.JSONField(blank=True, null=True, verbose_name="pinned keys"),
                ),
                (
                    "url",
                    terms_exchange.models.fields.ExactCharField(
                        max_length=255, unique=True, verbose_name="address"
                    ),
                ),
                (
                    "standing",
                    models.CharField(
                        choices=[("new", "new"), ("approved", "approved"), ("revoked", "revoked")],
                        default="new",
                        max_length=16,
                        verbose_name="standing",
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("search", "search"),
                            ("agent", "agent"),
                            ("train-ai", "train-ai"),
                            ("archive", "archive"),
                            ("research", "research"),
                        ],
                        max_length=16,
                        verbose_name="assigned purpose",
                    ),
                ),
                (
                    "rate_limit",
                    models.PositiveIntegerField(
                        blank=True, null=True, verbose_name="requests a minute"
                    ),
                ),
                (
                    "referrer_hosts",
                    models.JSONField(blank=True, default=list, verbose_name="sends visitors from"),
                ),
                ("known", models.BooleanField(default=True, editable=False)),
                (
                    "first_seen",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="first seen"
                    ),
                ),
                (
                    "last_seen",
                    models.DateTimeField(editable=False, null=True, verbose_name="last seen"),
                ),
            ],
            options={
                "verbose_name": "operator",
                "verbose_name_plural": "operators",
            },
        ),
        migrations.CreateModel(
            name="Origin",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "url",
                    models.CharField(
                        blank=True, max_length=255, unique=True, verbose_name="address"
                    ),
                ),
                (
                    "aliases",
                    models.JSONField(blank=True, default=list, verbose_name="other addresses"),
                ),
                ("contact", models.CharField(blank=True, max_length=255, verbose_name="contact")),
                (
                    "payments",
                    models.JSONField(blank=True, default=list, verbose_name="ways to pay"),
                ),
                ("observe", models.BooleanField(default=False, verbose_name="observe only")),
            ],
            options={
                "verbose_name": "site",
                "verbose_name_plural": "sites",
                "ordering": ("pk",),
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PendingReceipt",
            fields=[
                ("token", models.TextField()),
                ("base", models.TextField()),
                ("signature", models.TextField()),
                ("key", models.TextField()),
                ("id", terms_exchange.models.fields.RowIdField(primary_key=True, serialize=False)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="SigningKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "thumbprint",
                    terms_exchange.models.fields.ExactCharField(
                        max_length=43, unique=True, verbose_name="key id"
                    ),
                ),
                ("jwk", models.JSONField()),
                ("secret", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="created")),
                ("retired_at", models.DateTimeField(blank=True, null=True, verbose_name="retired")),
            ],
            options={
                "verbose_name": "signing key",
                "verbose_name_plural": "signing keys",
                "ordering": ("-pk",),
                "default_permissions": ("view", "change"),
            },
        ),
        migrations.CreateModel(
            name="VoucherUse",
            fields=[
                ("id", terms_exchange.models.fields.DigestField(primary_key=True, serialize=False)),
                ("held_until", models.FloatField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Coverage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField(unique=True)),
                ("day", models.DateField()),
                ("operator", terms_exchange.models.fields.ExactCharField(max_length=255)),
                ("folder", terms_exchange.models.fields.ExactCharField(max_length=700)),
                ("fetches", models.BigIntegerField(default=0)),
                ("pages", models.BigIntegerField(default=0)),
                ("sketch", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "indexes": [models.Index(fields=["day", "pages"], name="terms_coverage_day")],
            },
        ),
        migrations.CreateModel(
            name="Issuer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "pinned_keys",
                    models.JSONField(blank=True, null=True, verbose_name="pinned keys"),
                ),
                (
                    "url",
                    terms_exchange.models.fields.ExactCharField(
                        max_length=255, verbose_name="address"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("delegation", "delegation"), ("voucher", "voucher")],
                        max_length=16,
                        verbose_name="issues",
                    ),
                ),
                ("keys_url", models.CharField(blank=True, max_length=320, verbose_name="keys URL")),
            ],
            options={
                "verbose_name": "issuer",
                "verbose_name_plural": "issuers",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("url", "kind"), name="terms_exchange_one_per_kind"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="KeyDirectory",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", terms_exchange.models.fields.ExactCharField(max_length=320)),
                ("keys", models.JSONField()),
                ("fetched_at", models.FloatField()),
                ("expires_at", models.FloatField()),
                ("checked_at", models.FloatField()),
                ("error", models.TextField(blank=True)),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("url",), name="terms_exchange_one_per_url")
                ],
            },
        ),
        migrations.CreateModel(
            name="PathRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "path",
                    terms_exchange.models.fields.ExactCharField(
                        max_length=700, verbose_name="path"
                    ),
                ),
                (
                    "unsigned",
                    models.CharField(
                        choices=[("allow", "allow"), ("challenge", "challenge"), ("deny", "deny")],
                        default="allow",
                        max_length=16,
                    ),
                ),
                ("observe", models.BooleanField(default=False, verbose_name="observe only")),
                ("source", models.CharField(blank=True, editable=False, max_length=50)),
                (
                    "origin",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="path_rules",
                        to="terms_exchange.origin",
                    ),
                ),
            ],
            options={
                "verbose_name": "path",
                "verbose_name_plural": "terms",
                "ordering": ("pk",),
                "permissions": (("change_terms", "Can edit the terms"),),
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PurposeRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("search", "search"),
                            ("agent", "agent"),
                            ("train-ai", "train-ai"),
                            ("archive", "archive"),
                            ("research", "research"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[("allow", "allow"), ("charge", "charge"), ("deny", "deny")],
                        max_length=16,
                    ),
                ),
                ("micros", models.PositiveBigIntegerField(default=0)),
                ("currency", models.CharField(blank=True, max_length=3)),
                (
                    "use",
                    models.CharField(
                        choices=[
                            ("immediate", "immediate"),
                            ("reference", "reference"),
                            ("full", "full"),
                        ],
                        default="full",
                        max_length=16,
                    ),
                ),
                ("scope", models.CharField(blank=True, max_length=100)),
                ("approved_only", models.BooleanField(default=False)),
                (
                    "path_rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="purpose_rules",
                        to="terms_exchange.pathrule",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("token", models.TextField()),
                ("base", models.TextField()),
                ("signature", models.TextField()),
                ("key", models.TextField()),
                (
                    "index",
                    models.PositiveBigIntegerField(
                        primary_key=True, serialize=False, verbose_name="index"
                    ),
                ),
                ("stretch", models.IntegerField()),
                ("hash", models.CharField(max_length=64)),
                ("jti", terms_exchange.models.fields.ExactCharField(max_length=64)),
                ("issued_at", models.BigIntegerField(verbose_name="time")),
                (
                    "operator",
                    terms_exchange.models.fields.ExactCharField(
                        max_length=255, verbose_name="operator"
                    ),
                ),
                ("purpose", models.CharField(max_length=16, verbose_name="purpose")),
                (
                    "path",
                    terms_exchange.models.fields.AsciiField(max_length=700, verbose_name="path"),
                ),
                ("micros", models.PositiveBigIntegerField()),
                ("currency", models.CharField(blank=True, max_length=3)),
                ("payment", models.CharField(blank=True, max_length=16)),
                ("payer", terms_exchange.models.fields.ExactCharField(blank=True, max_length=255)),
            ],
            options={
                "verbose_name": "receipt",
                "verbose_name_plural": "receipts",
                "permissions": (("view_receipt", "Can see receipts and money"),),
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
                "indexes": [
                    models.Index(fields=["jti"], name="terms_receipt_jti"),
                    models.Index(fields=["stretch", "issued_at"], name="terms_receipt_time"),
                    models.Index(
                        fields=["stretch", "purpose", "payment", "path", "issued_at", "index"],
                        name="terms_receipt_path",
                    ),
                    models.Index(
                        fields=[
                            "stretch",
                            "purpose",
                            "payment",
                            "operator",
                            "path",
                            "issued_at",
                            "index",
                        ],
                        name="terms_receipt_operator",
                    ),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "stretch",
                                models.Func(
                                    "index",
                                    output_field=models.BigIntegerField(),
                                    template="(%(expressions)s >> 13)",
                                ),
                            )
                        ),
                        name="terms_receipt_stretch",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Revenue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField(unique=True)),
                ("day", models.DateField()),
                ("operator", terms_exchange.models.fields.ExactCharField(max_length=255)),
                ("purpose", models.CharField(max_length=16)),
                ("micros", models.BigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("receipts", models.BigIntegerField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "indexes": [models.Index(fields=["day"], name="terms_revenue_day")],
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "terms_id",
                    terms_exchange.models.fields.ExactCharField(max_length=64, unique=True),
                ),
                ("text", models.TextField()),
                ("generated", models.JSONField(default=list)),
                ("author", models.CharField(blank=True, max_length=255, verbose_name="author")),
                ("note", models.CharField(blank=True, max_length=255, verbose_name="change")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="published")),
                (
                    "origin",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="terms_exchange.origin",
                    ),
                ),
            ],
            options={
                "verbose_name": "revision",
                "verbose_name_plural": "revisions",
                "abstract": False,
                "default_permissions": (),
                "base_manager_name": "objects",
            },
        ),
        migrations.AddField(
            model_name="origin",
            name="revision",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="terms_exchange.revision",
            ),
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField(unique=True)),
                ("day", models.DateField()),
                ("facet", models.CharField(max_length=16)),
                ("name", terms_exchange.models.fields.ExactCharField(blank=True, max_length=700)),
                ("purpose", models.CharField(blank=True, max_length=16)),
                ("proof", models.CharField(blank=True, max_length=16)),
                ("site", models.BigIntegerField(default=0)),
                ("micros", models.BigIntegerField(default=0)),
                ("currency", models.CharField(blank=True, max_length=3)),
                ("readers", models.BigIntegerField(default=0)),
                ("free", models.BigIntegerField(default=0)),
                ("paid", models.BigIntegerField(default=0)),
                ("refused", models.BigIntegerField(default=0)),
                ("would_pay", models.BigIntegerField(default=0)),
                ("would_refuse", models.BigIntegerField(default=0)),
                ("undelivered", models.BigIntegerField(default=0)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "indexes": [models.Index(fields=["facet", "day"], name="terms_tally_facet")],
            },
        ),
        migrations.CreateModel(
            name="Dashboard",
            fields=[],
            options={
                "verbose_name": "dashboard",
                "verbose_name_plural": "dashboard",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("terms_exchange.tally",),
        ),
        migrations.AddConstraint(
            model_name="pathrule",
            constraint=models.UniqueConstraint(
                fields=("origin", "path"), name="terms_exchange_one_per_path"
            ),
        ),
        migrations.AddConstraint(
            model_name="purposerule",
            constraint=models.UniqueConstraint(
                fields=("path_rule", "purpose"), name="terms_exchange_one_per_purpose"
            ),
        ),
    ]
