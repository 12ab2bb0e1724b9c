BEGIN TRANSACTION;
CREATE TABLE "auth_group" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(150) NOT NULL UNIQUE);
INSERT INTO "auth_group" VALUES(1,'viewer');
INSERT INTO "auth_group" VALUES(2,'operator');
INSERT INTO "auth_group" VALUES(3,'deployer');
CREATE TABLE "auth_group_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_permission" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "content_type_id" integer NOT NULL REFERENCES "django_content_type" ("id") DEFERRABLE INITIALLY DEFERRED, "codename" varchar(100) NOT NULL, "name" varchar(255) NOT NULL);
INSERT INTO "auth_permission" VALUES(1,1,'add_logentry','Can add log entry');
INSERT INTO "auth_permission" VALUES(2,1,'change_logentry','Can change log entry');
INSERT INTO "auth_permission" VALUES(3,1,'delete_logentry','Can delete log entry');
INSERT INTO "auth_permission" VALUES(4,1,'view_logentry','Can view log entry');
INSERT INTO "auth_permission" VALUES(5,2,'add_permission','Can add permission');
INSERT INTO "auth_permission" VALUES(6,2,'change_permission','Can change permission');
INSERT INTO "auth_permission" VALUES(7,2,'delete_permission','Can delete permission');
INSERT INTO "auth_permission" VALUES(8,2,'view_permission','Can view permission');
INSERT INTO "auth_permission" VALUES(9,3,'add_group','Can add group');
INSERT INTO "auth_permission" VALUES(10,3,'change_group','Can change group');
INSERT INTO "auth_permission" VALUES(11,3,'delete_group','Can delete group');
INSERT INTO "auth_permission" VALUES(12,3,'view_group','Can view group');
INSERT INTO "auth_permission" VALUES(13,4,'add_user','Can add user');
INSERT INTO "auth_permission" VALUES(14,4,'change_user','Can change user');
INSERT INTO "auth_permission" VALUES(15,4,'delete_user','Can delete user');
INSERT INTO "auth_permission" VALUES(16,4,'view_user','Can view user');
INSERT INTO "auth_permission" VALUES(17,5,'add_contenttype','Can add content type');
INSERT INTO "auth_permission" VALUES(18,5,'change_contenttype','Can change content type');
INSERT INTO "auth_permission" VALUES(19,5,'delete_contenttype','Can delete content type');
INSERT INTO "auth_permission" VALUES(20,5,'view_contenttype','Can view content type');
INSERT INTO "auth_permission" VALUES(21,6,'add_session','Can add session');
INSERT INTO "auth_permission" VALUES(22,6,'change_session','Can change session');
INSERT INTO "auth_permission" VALUES(23,6,'delete_session','Can delete session');
INSERT INTO "auth_permission" VALUES(24,6,'view_session','Can view session');
INSERT INTO "auth_permission" VALUES(25,7,'add_schedule','Can add Scheduled task');
INSERT INTO "auth_permission" VALUES(26,7,'change_schedule','Can change Scheduled task');
INSERT INTO "auth_permission" VALUES(27,7,'delete_schedule','Can delete Scheduled task');
INSERT INTO "auth_permission" VALUES(28,7,'view_schedule','Can view Scheduled task');
INSERT INTO "auth_permission" VALUES(29,8,'add_task','Can add Task');
INSERT INTO "auth_permission" VALUES(30,8,'change_task','Can change Task');
INSERT INTO "auth_permission" VALUES(31,8,'delete_task','Can delete Task');
INSERT INTO "auth_permission" VALUES(32,8,'view_task','Can view Task');
INSERT INTO "auth_permission" VALUES(33,9,'add_failure','Can add Failed task');
INSERT INTO "auth_permission" VALUES(34,9,'change_failure','Can change Failed task');
INSERT INTO "auth_permission" VALUES(35,9,'delete_failure','Can delete Failed task');
INSERT INTO "auth_permission" VALUES(36,9,'view_failure','Can view Failed task');
INSERT INTO "auth_permission" VALUES(37,10,'add_success','Can add Successful task');
INSERT INTO "auth_permission" VALUES(38,10,'change_success','Can change Successful task');
INSERT INTO "auth_permission" VALUES(39,10,'delete_success','Can delete Successful task');
INSERT INTO "auth_permission" VALUES(40,10,'view_success','Can view Successful task');
INSERT INTO "auth_permission" VALUES(41,11,'add_ormq','Can add Queued task');
INSERT INTO "auth_permission" VALUES(42,11,'change_ormq','Can change Queued task');
INSERT INTO "auth_permission" VALUES(43,11,'delete_ormq','Can delete Queued task');
INSERT INTO "auth_permission" VALUES(44,11,'view_ormq','Can view Queued task');
INSERT INTO "auth_permission" VALUES(45,12,'add_alignment','Can add alignment');
INSERT INTO "auth_permission" VALUES(46,12,'change_alignment','Can change alignment');
INSERT INTO "auth_permission" VALUES(47,12,'delete_alignment','Can delete alignment');
INSERT INTO "auth_permission" VALUES(48,12,'view_alignment','Can view alignment');
INSERT INTO "auth_permission" VALUES(49,13,'add_announcement','Can add announcement');
INSERT INTO "auth_permission" VALUES(50,13,'change_announcement','Can change announcement');
INSERT INTO "auth_permission" VALUES(51,13,'delete_announcement','Can delete announcement');
INSERT INTO "auth_permission" VALUES(52,13,'view_announcement','Can view announcement');
INSERT INTO "auth_permission" VALUES(53,14,'add_application','Can add application');
INSERT INTO "auth_permission" VALUES(54,14,'change_application','Can change application');
INSERT INTO "auth_permission" VALUES(55,14,'delete_application','Can delete application');
INSERT INTO "auth_permission" VALUES(56,14,'view_application','Can view application');
INSERT INTO "auth_permission" VALUES(57,15,'add_applicationset','Can add application set');
INSERT INTO "auth_permission" VALUES(58,15,'change_applicationset','Can change application set');
INSERT INTO "auth_permission" VALUES(59,15,'delete_applicationset','Can delete application set');
INSERT INTO "auth_permission" VALUES(60,15,'view_applicationset','Can view application set');
INSERT INTO "auth_permission" VALUES(61,16,'add_authority','Can add authority');
INSERT INTO "auth_permission" VALUES(62,16,'change_authority','Can change authority');
INSERT INTO "auth_permission" VALUES(63,16,'delete_authority','Can delete authority');
INSERT INTO "auth_permission" VALUES(64,16,'view_authority','Can view authority');
INSERT INTO "auth_permission" VALUES(65,17,'add_bundle','Can add bundle');
INSERT INTO "auth_permission" VALUES(66,17,'change_bundle','Can change bundle');
INSERT INTO "auth_permission" VALUES(67,17,'delete_bundle','Can delete bundle');
INSERT INTO "auth_permission" VALUES(68,17,'view_bundle','Can view bundle');
INSERT INTO "auth_permission" VALUES(69,18,'add_discovery','Can add discovery');
INSERT INTO "auth_permission" VALUES(70,18,'change_discovery','Can change discovery');
INSERT INTO "auth_permission" VALUES(71,18,'delete_discovery','Can delete discovery');
INSERT INTO "auth_permission" VALUES(72,18,'view_discovery','Can view discovery');
INSERT INTO "auth_permission" VALUES(73,19,'add_draft','Can add draft');
INSERT INTO "auth_permission" VALUES(74,19,'change_draft','Can change draft');
INSERT INTO "auth_permission" VALUES(75,19,'delete_draft','Can delete draft');
INSERT INTO "auth_permission" VALUES(76,19,'view_draft','Can view draft');
INSERT INTO "auth_permission" VALUES(77,20,'add_fleet','Can add fleet');
INSERT INTO "auth_permission" VALUES(78,20,'change_fleet','Can change fleet');
INSERT INTO "auth_permission" VALUES(79,20,'delete_fleet','Can delete fleet');
INSERT INTO "auth_permission" VALUES(80,20,'view_fleet','Can view fleet');
INSERT INTO "auth_permission" VALUES(81,21,'add_heartbeat','Can add heartbeat');
INSERT INTO "auth_permission" VALUES(82,21,'change_heartbeat','Can change heartbeat');
INSERT INTO "auth_permission" VALUES(83,21,'delete_heartbeat','Can delete heartbeat');
INSERT INTO "auth_permission" VALUES(84,21,'view_heartbeat','Can view heartbeat');
INSERT INTO "auth_permission" VALUES(85,22,'add_installation','Can add installation');
INSERT INTO "auth_permission" VALUES(86,22,'change_installation','Can change installation');
INSERT INTO "auth_permission" VALUES(87,22,'delete_installation','Can delete installation');
INSERT INTO "auth_permission" VALUES(88,22,'view_installation','Can view installation');
INSERT INTO "auth_permission" VALUES(89,23,'add_job','Can add job');
INSERT INTO "auth_permission" VALUES(90,23,'change_job','Can change job');
INSERT INTO "auth_permission" VALUES(91,23,'delete_job','Can delete job');
INSERT INTO "auth_permission" VALUES(92,23,'view_job','Can view job');
INSERT INTO "auth_permission" VALUES(93,24,'add_lane','Can add lane');
INSERT INTO "auth_permission" VALUES(94,24,'change_lane','Can change lane');
INSERT INTO "auth_permission" VALUES(95,24,'delete_lane','Can delete lane');
INSERT INTO "auth_permission" VALUES(96,24,'view_lane','Can view lane');
INSERT INTO "auth_permission" VALUES(97,25,'add_operatoraction','Can add operator action');
INSERT INTO "auth_permission" VALUES(98,25,'change_operatoraction','Can change operator action');
INSERT INTO "auth_permission" VALUES(99,25,'delete_operatoraction','Can delete operator action');
INSERT INTO "auth_permission" VALUES(100,25,'view_operatoraction','Can view operator action');
INSERT INTO "auth_permission" VALUES(101,26,'add_presence','Can add presence');
INSERT INTO "auth_permission" VALUES(102,26,'change_presence','Can change presence');
INSERT INTO "auth_permission" VALUES(103,26,'delete_presence','Can delete presence');
INSERT INTO "auth_permission" VALUES(104,26,'view_presence','Can view presence');
INSERT INTO "auth_permission" VALUES(105,27,'add_preview','Can add preview');
INSERT INTO "auth_permission" VALUES(106,27,'change_preview','Can change preview');
INSERT INTO "auth_permission" VALUES(107,27,'delete_preview','Can delete preview');
INSERT INTO "auth_permission" VALUES(108,27,'view_preview','Can view preview');
INSERT INTO "auth_permission" VALUES(109,28,'add_protection','Can add protection');
INSERT INTO "auth_permission" VALUES(110,28,'change_protection','Can change protection');
INSERT INTO "auth_permission" VALUES(111,28,'delete_protection','Can delete protection');
INSERT INTO "auth_permission" VALUES(112,28,'view_protection','Can view protection');
INSERT INTO "auth_permission" VALUES(113,29,'add_signinattempt','Can add sign in attempt');
INSERT INTO "auth_permission" VALUES(114,29,'change_signinattempt','Can change sign in attempt');
INSERT INTO "auth_permission" VALUES(115,29,'delete_signinattempt','Can delete sign in attempt');
INSERT INTO "auth_permission" VALUES(116,29,'view_signinattempt','Can view sign in attempt');
INSERT INTO "auth_permission" VALUES(117,30,'add_spending','Can add spending');
INSERT INTO "auth_permission" VALUES(118,30,'change_spending','Can change spending');
INSERT INTO "auth_permission" VALUES(119,30,'delete_spending','Can delete spending');
INSERT INTO "auth_permission" VALUES(120,30,'view_spending','Can view spending');
INSERT INTO "auth_permission" VALUES(121,31,'add_survey','Can add survey');
INSERT INTO "auth_permission" VALUES(122,31,'change_survey','Can change survey');
INSERT INTO "auth_permission" VALUES(123,31,'delete_survey','Can delete survey');
INSERT INTO "auth_permission" VALUES(124,31,'view_survey','Can view survey');
INSERT INTO "auth_permission" VALUES(125,32,'add_trimmed','Can add trimmed');
INSERT INTO "auth_permission" VALUES(126,32,'change_trimmed','Can change trimmed');
INSERT INTO "auth_permission" VALUES(127,32,'delete_trimmed','Can delete trimmed');
INSERT INTO "auth_permission" VALUES(128,32,'view_trimmed','Can view trimmed');
INSERT INTO "auth_permission" VALUES(129,33,'add_caller','Can add caller');
INSERT INTO "auth_permission" VALUES(130,33,'change_caller','Can change caller');
INSERT INTO "auth_permission" VALUES(131,33,'delete_caller','Can delete caller');
INSERT INTO "auth_permission" VALUES(132,33,'view_caller','Can view caller');
INSERT INTO "auth_permission" VALUES(133,34,'add_delivery','Can add delivery');
INSERT INTO "auth_permission" VALUES(134,34,'change_delivery','Can change delivery');
INSERT INTO "auth_permission" VALUES(135,34,'delete_delivery','Can delete delivery');
INSERT INTO "auth_permission" VALUES(136,34,'view_delivery','Can view delivery');
INSERT INTO "auth_permission" VALUES(137,35,'add_grant','Can add grant');
INSERT INTO "auth_permission" VALUES(138,35,'change_grant','Can change grant');
INSERT INTO "auth_permission" VALUES(139,35,'delete_grant','Can delete grant');
INSERT INTO "auth_permission" VALUES(140,35,'view_grant','Can view grant');
INSERT INTO "auth_permission" VALUES(141,36,'add_abandonment','Can add abandonment');
INSERT INTO "auth_permission" VALUES(142,36,'change_abandonment','Can change abandonment');
INSERT INTO "auth_permission" VALUES(143,36,'delete_abandonment','Can delete abandonment');
INSERT INTO "auth_permission" VALUES(144,36,'view_abandonment','Can view abandonment');
INSERT INTO "auth_permission" VALUES(145,37,'add_identity','Can add identity');
INSERT INTO "auth_permission" VALUES(146,37,'change_identity','Can change identity');
INSERT INTO "auth_permission" VALUES(147,37,'delete_identity','Can delete identity');
INSERT INTO "auth_permission" VALUES(148,37,'view_identity','Can view identity');
INSERT INTO "auth_permission" VALUES(149,38,'add_item','Can add item');
INSERT INTO "auth_permission" VALUES(150,38,'change_item','Can change item');
INSERT INTO "auth_permission" VALUES(151,38,'delete_item','Can delete item');
INSERT INTO "auth_permission" VALUES(152,38,'view_item','Can view item');
INSERT INTO "auth_permission" VALUES(153,39,'add_membership','Can add membership');
INSERT INTO "auth_permission" VALUES(154,39,'change_membership','Can change membership');
INSERT INTO "auth_permission" VALUES(155,39,'delete_membership','Can delete membership');
INSERT INTO "auth_permission" VALUES(156,39,'view_membership','Can view membership');
INSERT INTO "auth_permission" VALUES(157,40,'add_placement','Can add placement');
INSERT INTO "auth_permission" VALUES(158,40,'change_placement','Can change placement');
INSERT INTO "auth_permission" VALUES(159,40,'delete_placement','Can delete placement');
INSERT INTO "auth_permission" VALUES(160,40,'view_placement','Can view placement');
INSERT INTO "auth_permission" VALUES(161,41,'add_problem','Can add problem');
INSERT INTO "auth_permission" VALUES(162,41,'change_problem','Can change problem');
INSERT INTO "auth_permission" VALUES(163,41,'delete_problem','Can delete problem');
INSERT INTO "auth_permission" VALUES(164,41,'view_problem','Can view problem');
INSERT INTO "auth_permission" VALUES(165,42,'add_removal','Can add removal');
INSERT INTO "auth_permission" VALUES(166,42,'change_removal','Can change removal');
INSERT INTO "auth_permission" VALUES(167,42,'delete_removal','Can delete removal');
INSERT INTO "auth_permission" VALUES(168,42,'view_removal','Can view removal');
INSERT INTO "auth_permission" VALUES(169,43,'add_restart','Can add restart');
INSERT INTO "auth_permission" VALUES(170,43,'change_restart','Can change restart');
INSERT INTO "auth_permission" VALUES(171,43,'delete_restart','Can delete restart');
INSERT INTO "auth_permission" VALUES(172,43,'view_restart','Can view restart');
INSERT INTO "auth_permission" VALUES(173,44,'add_revision','Can add revision');
INSERT INTO "auth_permission" VALUES(174,44,'change_revision','Can change revision');
INSERT INTO "auth_permission" VALUES(175,44,'delete_revision','Can delete revision');
INSERT INTO "auth_permission" VALUES(176,44,'view_revision','Can view revision');
INSERT INTO "auth_permission" VALUES(177,45,'add_run','Can add run');
INSERT INTO "auth_permission" VALUES(178,45,'change_run','Can change run');
INSERT INTO "auth_permission" VALUES(179,45,'delete_run','Can delete run');
INSERT INTO "auth_permission" VALUES(180,45,'view_run','Can view run');
INSERT INTO "auth_permission" VALUES(181,46,'add_change','Can add change');
INSERT INTO "auth_permission" VALUES(182,46,'change_change','Can change change');
INSERT INTO "auth_permission" VALUES(183,46,'delete_change','Can delete change');
INSERT INTO "auth_permission" VALUES(184,46,'view_change','Can view change');
INSERT INTO "auth_permission" VALUES(185,47,'add_scope','Can add scope');
INSERT INTO "auth_permission" VALUES(186,47,'change_scope','Can change scope');
INSERT INTO "auth_permission" VALUES(187,47,'delete_scope','Can delete scope');
INSERT INTO "auth_permission" VALUES(188,47,'view_scope','Can view scope');
INSERT INTO "auth_permission" VALUES(189,48,'add_snapshot','Can add snapshot');
INSERT INTO "auth_permission" VALUES(190,48,'change_snapshot','Can change snapshot');
INSERT INTO "auth_permission" VALUES(191,48,'delete_snapshot','Can delete snapshot');
INSERT INTO "auth_permission" VALUES(192,48,'view_snapshot','Can view snapshot');
INSERT INTO "auth_permission" VALUES(193,49,'add_source','Can add source');
INSERT INTO "auth_permission" VALUES(194,49,'change_source','Can change source');
INSERT INTO "auth_permission" VALUES(195,49,'delete_source','Can delete source');
INSERT INTO "auth_permission" VALUES(196,49,'view_source','Can view source');
INSERT INTO "auth_permission" VALUES(197,50,'add_teamentry','Can add team entry');
INSERT INTO "auth_permission" VALUES(198,50,'change_teamentry','Can change team entry');
INSERT INTO "auth_permission" VALUES(199,50,'delete_teamentry','Can delete team entry');
INSERT INTO "auth_permission" VALUES(200,50,'view_teamentry','Can view team entry');
INSERT INTO "auth_permission" VALUES(201,51,'add_teamgap','Can add team gap');
INSERT INTO "auth_permission" VALUES(202,51,'change_teamgap','Can change team gap');
INSERT INTO "auth_permission" VALUES(203,51,'delete_teamgap','Can delete team gap');
INSERT INTO "auth_permission" VALUES(204,51,'view_teamgap','Can view team gap');
INSERT INTO "auth_permission" VALUES(205,52,'add_teamread','Can add team read');
INSERT INTO "auth_permission" VALUES(206,52,'change_teamread','Can change team read');
INSERT INTO "auth_permission" VALUES(207,52,'delete_teamread','Can delete team read');
INSERT INTO "auth_permission" VALUES(208,52,'view_teamread','Can view team read');
INSERT INTO "auth_permission" VALUES(209,53,'add_token','Can add token');
INSERT INTO "auth_permission" VALUES(210,53,'change_token','Can change token');
INSERT INTO "auth_permission" VALUES(211,53,'delete_token','Can delete token');
INSERT INTO "auth_permission" VALUES(212,53,'view_token','Can view token');
INSERT INTO "auth_permission" VALUES(213,54,'add_certificate','Can add certificate');
INSERT INTO "auth_permission" VALUES(214,54,'change_certificate','Can change certificate');
INSERT INTO "auth_permission" VALUES(215,54,'delete_certificate','Can delete certificate');
INSERT INTO "auth_permission" VALUES(216,54,'view_certificate','Can view certificate');
INSERT INTO "auth_permission" VALUES(217,55,'add_binding','Can add binding');
INSERT INTO "auth_permission" VALUES(218,55,'change_binding','Can change binding');
INSERT INTO "auth_permission" VALUES(219,55,'delete_binding','Can delete binding');
INSERT INTO "auth_permission" VALUES(220,55,'view_binding','Can view binding');
INSERT INTO "auth_permission" VALUES(221,56,'add_answer','Can add answer');
INSERT INTO "auth_permission" VALUES(222,56,'change_answer','Can change answer');
INSERT INTO "auth_permission" VALUES(223,56,'delete_answer','Can delete answer');
INSERT INTO "auth_permission" VALUES(224,56,'view_answer','Can view answer');
CREATE TABLE "auth_user" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "password" varchar(128) NOT NULL, "last_login" datetime NULL, "is_superuser" bool NOT NULL, "username" varchar(150) NOT NULL UNIQUE, "last_name" varchar(150) NOT NULL, "email" varchar(254) NOT NULL, "is_staff" bool NOT NULL, "is_active" bool NOT NULL, "date_joined" datetime NOT NULL, "first_name" varchar(150) NOT NULL);
INSERT INTO "auth_user" VALUES(1,'pbkdf2_sha256$1000000$wRVJDniMRIVPVSlCiQLZ0A$h2xu+1I40e3chUYO5t+dHjwHZhijxR1PDJ+4/HscvAY=','2027-01-02 13:38:56.943305',0,'admin','','',0,1,'2027-01-02 13:38:52.752165','');
INSERT INTO "auth_user" VALUES(2,'pbkdf2_sha256$1000000$VG5FOo1u1tWTFQlJCuxizP$1F4eRIzn69O9i2R3/1q6oDksr5VEX9BhzO+D1B3X0Nk=',NULL,0,'reader','','',0,1,'2027-01-02 13:38:53.436667','');
CREATE TABLE "auth_user_groups" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "auth_user_groups" VALUES(1,1,2);
INSERT INTO "auth_user_groups" VALUES(2,1,3);
INSERT INTO "auth_user_groups" VALUES(3,2,1);
CREATE TABLE "auth_user_user_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "django_admin_log" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "object_id" text NULL, "object_repr" varchar(200) NOT NULL, "action_flag" smallint unsigned NOT NULL CHECK ("action_flag" >= 0), "change_message" text NOT NULL, "content_type_id" integer NULL REFERENCES "django_content_type" ("id") DEFERRABLE INITIALLY DEFERRED, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "action_time" datetime NOT NULL);
CREATE TABLE "django_content_type" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app_label" varchar(100) NOT NULL, "model" varchar(100) NOT NULL);
INSERT INTO "django_content_type" VALUES(1,'admin','logentry');
INSERT INTO "django_content_type" VALUES(2,'auth','permission');
INSERT INTO "django_content_type" VALUES(3,'auth','group');
INSERT INTO "django_content_type" VALUES(4,'auth','user');
INSERT INTO "django_content_type" VALUES(5,'contenttypes','contenttype');
INSERT INTO "django_content_type" VALUES(6,'sessions','session');
INSERT INTO "django_content_type" VALUES(7,'django_q','schedule');
INSERT INTO "django_content_type" VALUES(8,'django_q','task');
INSERT INTO "django_content_type" VALUES(9,'django_q','failure');
INSERT INTO "django_content_type" VALUES(10,'django_q','success');
INSERT INTO "django_content_type" VALUES(11,'django_q','ormq');
INSERT INTO "django_content_type" VALUES(12,'sync','alignment');
INSERT INTO "django_content_type" VALUES(13,'sync','announcement');
INSERT INTO "django_content_type" VALUES(14,'sync','application');
INSERT INTO "django_content_type" VALUES(15,'sync','applicationset');
INSERT INTO "django_content_type" VALUES(16,'sync','authority');
INSERT INTO "django_content_type" VALUES(17,'sync','bundle');
INSERT INTO "django_content_type" VALUES(18,'sync','discovery');
INSERT INTO "django_content_type" VALUES(19,'sync','draft');
INSERT INTO "django_content_type" VALUES(20,'sync','fleet');
INSERT INTO "django_content_type" VALUES(21,'sync','heartbeat');
INSERT INTO "django_content_type" VALUES(22,'sync','installation');
INSERT INTO "django_content_type" VALUES(23,'sync','job');
INSERT INTO "django_content_type" VALUES(24,'sync','lane');
INSERT INTO "django_content_type" VALUES(25,'sync','operatoraction');
INSERT INTO "django_content_type" VALUES(26,'sync','presence');
INSERT INTO "django_content_type" VALUES(27,'sync','preview');
INSERT INTO "django_content_type" VALUES(28,'sync','protection');
INSERT INTO "django_content_type" VALUES(29,'sync','signinattempt');
INSERT INTO "django_content_type" VALUES(30,'sync','spending');
INSERT INTO "django_content_type" VALUES(31,'sync','survey');
INSERT INTO "django_content_type" VALUES(32,'sync','trimmed');
INSERT INTO "django_content_type" VALUES(33,'sync','caller');
INSERT INTO "django_content_type" VALUES(34,'sync','delivery');
INSERT INTO "django_content_type" VALUES(35,'sync','grant');
INSERT INTO "django_content_type" VALUES(36,'sync','abandonment');
INSERT INTO "django_content_type" VALUES(37,'sync','identity');
INSERT INTO "django_content_type" VALUES(38,'sync','item');
INSERT INTO "django_content_type" VALUES(39,'sync','membership');
INSERT INTO "django_content_type" VALUES(40,'sync','placement');
INSERT INTO "django_content_type" VALUES(41,'sync','problem');
INSERT INTO "django_content_type" VALUES(42,'sync','removal');
INSERT INTO "django_content_type" VALUES(43,'sync','restart');
INSERT INTO "django_content_type" VALUES(44,'sync','revision');
INSERT INTO "django_content_type" VALUES(45,'sync','run');
INSERT INTO "django_content_type" VALUES(46,'sync','change');
INSERT INTO "django_content_type" VALUES(47,'sync','scope');
INSERT INTO "django_content_type" VALUES(48,'sync','snapshot');
INSERT INTO "django_content_type" VALUES(49,'sync','source');
INSERT INTO "django_content_type" VALUES(50,'sync','teamentry');
INSERT INTO "django_content_type" VALUES(51,'sync','teamgap');
INSERT INTO "django_content_type" VALUES(52,'sync','teamread');
INSERT INTO "django_content_type" VALUES(53,'sync','token');
INSERT INTO "django_content_type" VALUES(54,'sync','certificate');
INSERT INTO "django_content_type" VALUES(55,'sync','binding');
INSERT INTO "django_content_type" VALUES(56,'sync','answer');
CREATE TABLE "django_migrations" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app" varchar(255) NOT NULL, "name" varchar(255) NOT NULL, "applied" datetime NOT NULL);
INSERT INTO "django_migrations" VALUES(1,'contenttypes','0001_initial','2027-01-02 13:38:52.068585');
INSERT INTO "django_migrations" VALUES(2,'auth','0001_initial','2027-01-02 13:38:52.078887');
INSERT INTO "django_migrations" VALUES(3,'admin','0001_initial','2027-01-02 13:38:52.084389');
INSERT INTO "django_migrations" VALUES(4,'admin','0002_logentry_remove_auto_add','2027-01-02 13:38:52.091333');
INSERT INTO "django_migrations" VALUES(5,'admin','0003_logentry_add_action_flag_choices','2027-01-02 13:38:52.096107');
INSERT INTO "django_migrations" VALUES(6,'contenttypes','0002_remove_content_type_name','2027-01-02 13:38:52.108092');
INSERT INTO "django_migrations" VALUES(7,'auth','0002_alter_permission_name_max_length','2027-01-02 13:38:52.114782');
INSERT INTO "django_migrations" VALUES(8,'auth','0003_alter_user_email_max_length','2027-01-02 13:38:52.121186');
INSERT INTO "django_migrations" VALUES(9,'auth','0004_alter_user_username_opts','2027-01-02 13:38:52.125800');
INSERT INTO "django_migrations" VALUES(10,'auth','0005_alter_user_last_login_null','2027-01-02 13:38:52.132163');
INSERT INTO "django_migrations" VALUES(11,'auth','0006_require_contenttypes_0002','2027-01-02 13:38:52.132663');
INSERT INTO "django_migrations" VALUES(12,'auth','0007_alter_validators_add_error_messages','2027-01-02 13:38:52.137135');
INSERT INTO "django_migrations" VALUES(13,'auth','0008_alter_user_username_max_length','2027-01-02 13:38:52.143665');
INSERT INTO "django_migrations" VALUES(14,'auth','0009_alter_user_last_name_max_length','2027-01-02 13:38:52.150040');
INSERT INTO "django_migrations" VALUES(15,'auth','0010_alter_group_name_max_length','2027-01-02 13:38:52.156302');
INSERT INTO "django_migrations" VALUES(16,'auth','0011_update_proxy_permissions','2027-01-02 13:38:52.160715');
INSERT INTO "django_migrations" VALUES(17,'auth','0012_alter_user_first_name_max_length','2027-01-02 13:38:52.167084');
INSERT INTO "django_migrations" VALUES(18,'django_q','0001_initial','2027-01-02 13:38:52.170490');
INSERT INTO "django_migrations" VALUES(19,'django_q','0002_auto_20150630_1624','2027-01-02 13:38:52.176420');
INSERT INTO "django_migrations" VALUES(20,'django_q','0003_auto_20150708_1326','2027-01-02 13:38:52.184988');
INSERT INTO "django_migrations" VALUES(21,'django_q','0004_auto_20150710_1043','2027-01-02 13:38:52.187611');
INSERT INTO "django_migrations" VALUES(22,'django_q','0005_auto_20150718_1506','2027-01-02 13:38:52.190775');
INSERT INTO "django_migrations" VALUES(23,'django_q','0006_auto_20150805_1817','2027-01-02 13:38:52.193446');
INSERT INTO "django_migrations" VALUES(24,'django_q','0007_ormq','2027-01-02 13:38:52.194658');
INSERT INTO "django_migrations" VALUES(25,'django_q','0008_auto_20160224_1026','2027-01-02 13:38:52.196058');
INSERT INTO "django_migrations" VALUES(26,'django_q','0009_auto_20171009_0915','2027-01-02 13:38:52.199442');
INSERT INTO "django_migrations" VALUES(27,'django_q','0010_auto_20200610_0856','2027-01-02 13:38:52.209935');
INSERT INTO "django_migrations" VALUES(28,'django_q','0011_auto_20200628_1055','2027-01-02 13:38:52.212651');
INSERT INTO "django_migrations" VALUES(29,'django_q','0012_auto_20200702_1608','2027-01-02 13:38:52.214058');
INSERT INTO "django_migrations" VALUES(30,'django_q','0013_task_attempt_count','2027-01-02 13:38:52.217826');
INSERT INTO "django_migrations" VALUES(31,'django_q','0014_schedule_cluster','2027-01-02 13:38:52.219564');
INSERT INTO "django_migrations" VALUES(32,'django_q','0015_alter_schedule_schedule_type','2027-01-02 13:38:52.223037');
INSERT INTO "django_migrations" VALUES(33,'django_q','0016_schedule_intended_date_kwarg','2027-01-02 13:38:52.224854');
INSERT INTO "django_migrations" VALUES(34,'django_q','0017_task_cluster_alter','2027-01-02 13:38:52.229379');
INSERT INTO "django_migrations" VALUES(35,'django_q','0018_task_success_index','2027-01-02 13:38:52.231612');
INSERT INTO "django_migrations" VALUES(36,'django_q','0019_alter_task_options_alter_ormq_key_alter_ormq_lock_and_more','2027-01-02 13:38:52.265847');
INSERT INTO "django_migrations" VALUES(37,'sessions','0001_initial','2027-01-02 13:38:52.267687');
INSERT INTO "django_migrations" VALUES(38,'sync','0001_initial','2027-01-02 13:38:52.697881');
CREATE TABLE "django_q_ormq" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "key" varchar(100) NOT NULL, "payload" text NOT NULL, "lock" datetime NULL);
INSERT INTO "django_q_ormq" VALUES(81,'passes','gAWVFQEAAAAAAAB9lCiMAmlklIwgZWMzZTkxM2JiN2E3NDg4ZTk2MGYzNDhlMTg4M2JiNWSUjARuYW1llIwcbGVvcGFyZC1zdW1tZXItY2F0LWxvdWlzaWFuYZSMBGZ1bmOUjBdzeW5jLnRhc2tzLnNjaGVkdWxlLnJ1bpSMBGFyZ3OUjAhwYXNzOjEyM5SFlIwHY2x1c3RlcpSMBnBhc3Nlc5SMC2Fja19mYWlsdXJllIiMBmt3YXJnc5R9lIwHc3RhcnRlZJSMCGRhdGV0aW1llIwIZGF0ZXRpbWWUk5RDCgfrAQINJwcG9nWUaBCMCHRpbWV6b25llJOUaBCMCXRpbWVkZWx0YZSTlEsASwBLAIeUUpSFlFKUhpRSlHUu:1xjzK7:R3xH2GaOaQ0WnAhWBx4eyi4smnXWKjSbPuOEcecwvew','2027-01-02 13:39:07.456642');
INSERT INTO "django_q_ormq" VALUES(82,'passes','gAWVEwEAAAAAAAB9lCiMAmlklIwgMDJhMDhmMjgxMzcyNDc2Y2IxOGVmMmIyNDJmZmFlYzmUjARuYW1llIwaYW5nZWwtZmxvcmlkYS1tYWdhemluZS10ZW6UjARmdW5jlIwXc3luYy50YXNrcy5zY2hlZHVsZS5ydW6UjARhcmdzlIwIcGFzczoxMjOUhZSMB2NsdXN0ZXKUjAZwYXNzZXOUjAthY2tfZmFpbHVyZZSIjAZrd2FyZ3OUfZSMB3N0YXJ0ZWSUjAhkYXRldGltZZSMCGRhdGV0aW1llJOUQwoH6wECDScHDbeHlGgQjAh0aW1lem9uZZSTlGgQjAl0aW1lZGVsdGGUk5RLAEsASwCHlFKUhZRSlIaUUpR1Lg:1xjzK7:53Vcf7qK8llovAI6yfF2ptpqSGsjBDbQM4Yj-z_8oMU','2027-01-02 13:39:07.899201');
INSERT INTO "django_q_ormq" VALUES(83,'chores','gAWVDwEAAAAAAAB9lCiMAmlklIwgYTczNGVkYmM3M2EwNGI3Zjg1YmM2NjkxYWUyYjZiOTCUjARuYW1llIwXc2V2ZW4tdW5pZm9ybS1zb2xhci1sb3eUjARmdW5jlIwXc3luYy50YXNrcy5zY2hlZHVsZS5ydW6UjARhcmdzlIwHc3VydmV5OpSFlIwHY2x1c3RlcpSMBmNob3Jlc5SMC2Fja19mYWlsdXJllIiMBmt3YXJnc5R9lIwHc3RhcnRlZJSMCGRhdGV0aW1llIwIZGF0ZXRpbWWUk5RDCgfrAQINJwcNvmmUaBCMCHRpbWV6b25llJOUaBCMCXRpbWVkZWx0YZSTlEsASwBLAIeUUpSFlFKUhpRSlHUu:1xjzK7:Vo34KzZyVfnx4juX-jfmziiVa4voM6FwvFP8EzOAhLY','2027-01-02 13:39:07.900822');
INSERT INTO "django_q_ormq" VALUES(84,'chores','gAWVEQEAAAAAAAB9lCiMAmlklIwgOTY0MTAwNzdjMjJhNGQ2MWFlODIyMDVmNzdkNWRkZmGUjARuYW1llIwbbnV0cy1zaGFkZS1nZW9yZ2lhLW1hcnlsYW5klIwEZnVuY5SMF3N5bmMudGFza3Muc2NoZWR1bGUucnVulIwEYXJnc5SMBXRyaW06lIWUjAdjbHVzdGVylIwGY2hvcmVzlIwLYWNrX2ZhaWx1cmWUiIwGa3dhcmdzlH2UjAdzdGFydGVklIwIZGF0ZXRpbWWUjAhkYXRldGltZZSTlEMKB-sBAg0nBw3B1pRoEIwIdGltZXpvbmWUk5RoEIwJdGltZWRlbHRhlJOUSwBLAEsAh5RSlIWUUpSGlFKUdS4:1xjzK7:tUVG8ESarpOmNBRajCrXS4163UpwzyaKWASOI4Y8Zu0','2027-01-02 13:39:07.901691');
INSERT INTO "django_q_ormq" VALUES(85,'chores','gAWVFAEAAAAAAAB9lCiMAmlklIwgMTRkZjQwMDRmMTU2NDJlNmJkYzg2MWFiZTQ4NjY2ZDCUjARuYW1llIwabW9iaWxlLWFsYXNrYS1zYWxhbWktc3RlYWuUjARmdW5jlIwXc3luYy50YXNrcy5zY2hlZHVsZS5ydW6UjARhcmdzlIwJYW5ub3VuY2U6lIWUjAdjbHVzdGVylIwGY2hvcmVzlIwLYWNrX2ZhaWx1cmWUiIwGa3dhcmdzlH2UjAdzdGFydGVklIwIZGF0ZXRpbWWUjAhkYXRldGltZZSTlEMKB-sBAg0nBw3E4JRoEIwIdGltZXpvbmWUk5RoEIwJdGltZWRlbHRhlJOUSwBLAEsAh5RSlIWUUpSGlFKUdS4:1xjzK7:rSZ6DIwX7IIckqyeNvov1DckCPXbUQxlzabwrxlz56U','2027-01-02 13:39:07.902470');
INSERT INTO "django_q_ormq" VALUES(86,'chores','gAWVEAEAAAAAAAB9lCiMAmlklIwgZjY5N2E1NTlmZTRmNDI1YThjNDNmMDU5MGYyMzkzMzWUjARuYW1llIwXbml0cm9nZW4tb3Zlbi1pb3dhLW1pa2WUjARmdW5jlIwXc3luYy50YXNrcy5zY2hlZHVsZS5ydW6UjARhcmdzlIwIc291cmNlczqUhZSMB2NsdXN0ZXKUjAZjaG9yZXOUjAthY2tfZmFpbHVyZZSIjAZrd2FyZ3OUfZSMB3N0YXJ0ZWSUjAhkYXRldGltZZSMCGRhdGV0aW1llJOUQwoH6wECDScHDcgAlGgQjAh0aW1lem9uZZSTlGgQjAl0aW1lZGVsdGGUk5RLAEsASwCHlFKUhZRSlIaUUpR1Lg:1xjzK7:9OVinYOssNXnC9-MinFYzMVhjf2SMWr0fKMUuUfRNWE','2027-01-02 13:39:07.903261');
INSERT INTO "django_q_ormq" VALUES(87,'chores','gAWVGAEAAAAAAAB9lCiMAmlklIwgNjc0M2RjY2QwMTMyNDcwY2FmMzVhNTZiNzM4MDE4NzGUjARuYW1llIwdZG91YmxlLWxlb3BhcmQtZ2x1Y29zZS1uZXZhZGGUjARmdW5jlIwXc3luYy50YXNrcy5zY2hlZHVsZS5ydW6UjARhcmdzlIwKYWJhbmRvbmVkOpSFlIwHY2x1c3RlcpSMBmNob3Jlc5SMC2Fja19mYWlsdXJllIiMBmt3YXJnc5R9lIwHc3RhcnRlZJSMCGRhdGV0aW1llIwIZGF0ZXRpbWWUk5RDCgfrAQINJwcNy0eUaBCMCHRpbWV6b25llJOUaBCMCXRpbWVkZWx0YZSTlEsASwBLAIeUUpSFlFKUhpRSlHUu:1xjzK7:0emcVR6Pb6ogjgWt-O6ulg5SXRK4w1EDSClrDx4Dsjg','2027-01-02 13:39:07.904101');
INSERT INTO "django_q_ormq" VALUES(88,'chores','gAWVHQEAAAAAAAB9lCiMAmlklIwgNzA1OGMwM2Q5MGM0NGYzMWJmNmU3MWU0ZTNkOWFmZjmUjARuYW1llIwdc3RyZWFtLWNvbG9yYWRvLWZpbGxldC1qdWxpZXSUjARmdW5jlIwXc3luYy50YXNrcy5zY2hlZHVsZS5ydW6UjARhcmdzlIwPdGVhbS1hY2Nlc3M6MTIzlIWUjAdjbHVzdGVylIwGY2hvcmVzlIwLYWNrX2ZhaWx1cmWUiIwGa3dhcmdzlH2UjAdzdGFydGVklIwIZGF0ZXRpbWWUjAhkYXRldGltZZSTlEMKB-sBAg0nBw3OV5RoEIwIdGltZXpvbmWUk5RoEIwJdGltZWRlbHRhlJOUSwBLAEsAh5RSlIWUUpSGlFKUdS4:1xjzK7:sJY7ic0eZluQ7QLjYTd677_xLv_k3Vz5TwybABLzNwk','2027-01-02 13:39:07.904884');
INSERT INTO "django_q_ormq" VALUES(89,'delivery','gAWVFgEAAAAAAAB9lCiMAmlklIwgZjg0MGY0ODkzNDEyNDBjNWJlZDgxOTQyYWU4MjQyZjOUjARuYW1llIwfc2llcnJhLW9rbGFob21hLWVsZXZlbi1uaXRyb2dlbpSMBGZ1bmOUjB9zeW5jLnRhc2tzLmRlbGl2ZXJ5X3N0ZXBzLmFsaWdulIwEYXJnc5QpjAdjbHVzdGVylIwIZGVsaXZlcnmUjAthY2tfZmFpbHVyZZSIjAZrd2FyZ3OUfZSMB3N0YXJ0ZWSUjAhkYXRldGltZZSMCGRhdGV0aW1llJOUQwoH6wECDScHDd6XlGgOjAh0aW1lem9uZZSTlGgOjAl0aW1lZGVsdGGUk5RLAEsASwCHlFKUhZRSlIaUUpR1Lg:1xjzK7:WoGWEcrCfr4ESHtTTbDczU5c18pDnBymDua-nQuS4gU','2027-01-02 13:39:07.909061');
INSERT INTO "django_q_ormq" VALUES(90,'delivery','gAWVKQEAAAAAAAB9lCiMAmlklIwgZTVkZDZmYmM4MTgzNGMzNGI5YWE5MDQyZjVlZmZjMDeUjARuYW1llIwbdmVudXMtbGlvbi1zZXB0ZW1iZXItdHJpcGxllIwEZnVuY5SMIXN5bmMudGFza3MuZGVsaXZlcnlfc3RlcHMuZGVsaXZlcpSMBGFyZ3OUjA5hLnVzLWVhc3QxLjEyM5SJSwKHlIwHY2x1c3RlcpSMCGRlbGl2ZXJ5lIwLYWNrX2ZhaWx1cmWUiIwGa3dhcmdzlH2UjAdzdGFydGVklIwIZGF0ZXRpbWWUjAhkYXRldGltZZSTlEMKB-sBAg0nBw3hA5RoEIwIdGltZXpvbmWUk5RoEIwJdGltZWRlbHRhlJOUSwBLAEsAh5RSlIWUUpSGlFKUdS4:1xjzK7:Yfbic-KdbQQqCJ3k60ciSe9nI5nCiEyUXzlpq65Xlqw','2027-01-02 13:39:07.909659');
CREATE TABLE "django_q_schedule" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "func" varchar(256) NOT NULL, "hook" varchar(256) NULL, "args" text NULL, "kwargs" text NULL, "repeats" integer NOT NULL, "next_run" datetime NULL, "task" varchar(100) NULL, "name" varchar(100) NULL, "minutes" smallint unsigned NULL CHECK ("minutes" >= 0), "cron" varchar(100) NULL, "cluster" varchar(100) NULL, "schedule_type" varchar(2) NOT NULL, "intended_date_kwarg" varchar(100) NULL);
CREATE TABLE "django_q_task" ("name" varchar(100) NOT NULL, "func" varchar(256) NOT NULL, "hook" varchar(256) NULL, "args" text NULL, "kwargs" text NULL, "result" text NULL, "started" datetime NOT NULL, "stopped" datetime NOT NULL, "success" bool NOT NULL, "id" varchar(32) NOT NULL PRIMARY KEY, "group" varchar(100) NULL, "attempt_count" integer NOT NULL, "cluster" varchar(100) NULL);
CREATE TABLE "django_session" ("session_key" varchar(40) NOT NULL PRIMARY KEY, "session_data" text NOT NULL, "expire_date" datetime NOT NULL);
INSERT INTO "django_session" VALUES('n18q4xse3ta4919749ztlqvc3uemnwmf','.eJxVjDEOwjAMRe-SGUVx6lQOIztnqGwnIQXUSk07Ie4OlTrA-t97_2UG3tY6bC0vw5jM2YA5_W7C-sjTDtKdp9tsdZ7WZRS7K_agzV7nlJ-Xw_07qNzqt5aAIXrv-xgzInlkciCONDMKAffQASiH4pkK9AQdFVF2TjSoBjTvD7k0N1g:1xjzJw:RN0UAhsSesABYNNVv-SgTkpkQQbDLTKO7BP6LCCc5Is','2027-01-16 13:38:56.945432');
CREATE TABLE "sync_abandonment" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "cluster" text NOT NULL, "at" datetime NOT NULL, "actor" text NOT NULL, "reason" text NOT NULL, "grant_id" bigint NOT NULL REFERENCES "sync_grant" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "sync_alignment" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "signature" varchar(64) NOT NULL);
INSERT INTO "sync_alignment" VALUES(1,'812745392a45d4711dc3ddf8db34427f1e8c4588458900bdbe9f93e4699f7d2d');
CREATE TABLE "sync_announcement" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "key" text NOT NULL UNIQUE);
CREATE TABLE "sync_answer" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "scope" text NOT NULL, "status" smallint unsigned NOT NULL CHECK ("status" >= 0), "message" text NOT NULL, "clusters" integer unsigned NOT NULL CHECK ("clusters" >= 0), "left_on" text NOT NULL CHECK ((JSON_VALID("left_on") OR "left_on" IS NULL)), "changed_at" datetime NOT NULL, "refresh" varchar(8) NOT NULL, "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_answer" UNIQUE ("fleet_id", "scope"));
INSERT INTO "sync_answer" VALUES(1,'pay',200,'',1,'[]','2027-01-02 13:38:56.129624','','123');
INSERT INTO "sync_answer" VALUES(2,'old',200,'',1,'[]','2027-01-02 13:38:56.129624','','123');
INSERT INTO "sync_answer" VALUES(3,'ops',200,'',2,'[]','2027-01-02 13:38:56.129624','','123');
INSERT INTO "sync_answer" VALUES(4,'web',200,'',5,'[]','2027-01-02 13:39:05.844768','all','123');
INSERT INTO "sync_answer" VALUES(5,'',200,'',8,'[]','2027-01-02 13:39:05.844768','all','123');
CREATE TABLE "sync_application" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" text NOT NULL UNIQUE, "application_set" text NOT NULL, "cluster" text NOT NULL, "cascades" bool NOT NULL);
INSERT INTO "sync_application" VALUES(1,'pay-a','pay','a.us-east1.123',1);
INSERT INTO "sync_application" VALUES(2,'prod-a','prod','a.us-east1.123',1);
INSERT INTO "sync_application" VALUES(3,'web-w3','web','w3.us-east1.123',1);
CREATE TABLE "sync_applicationset" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" text NOT NULL UNIQUE, "asks" text NOT NULL CHECK ((JSON_VALID("asks") OR "asks" IS NULL)), "selectors" text NOT NULL CHECK ((JSON_VALID("selectors") OR "selectors" IS NULL)), "deletes" bool NOT NULL);
INSERT INTO "sync_applicationset" VALUES(1,'pay','[["123","pay",false]]','[]',1);
INSERT INTO "sync_applicationset" VALUES(2,'prod','[]','[[["label.fleetui/env","In",["prod"]]]]',1);
INSERT INTO "sync_applicationset" VALUES(3,'web','[["123","web",false]]','[]',1);
CREATE TABLE "sync_authority" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "cluster" text NOT NULL UNIQUE, "cluster_uid" text NOT NULL, "certificate" text NOT NULL, "sealed_key" text NOT NULL, "expires_at" datetime NOT NULL, "phase" varchar(10) NOT NULL, "stage" integer unsigned NOT NULL CHECK ("stage" >= 0), "since" datetime NOT NULL, "settled_at" datetime NULL, "other_certificate" text NOT NULL, "other_sealed_key" text NOT NULL, "other_expires_at" datetime NULL);
INSERT INTO "sync_authority" VALUES(1,'a.us-east1.123','uid-a','-----BEGIN CERTIFICATE-----
MIIBkzCCATmgAwIBAgIUaBdkOxIGqUEQzS6BJbE+3eo22NIwCgYIKoZIzj0EAwIw
JjEkMCIGA1UEAwwbZmxlZXR1aSBDQSAwMzY0YzJkMjMzMzZhZmMwMB4XDTI3MDEw
MjEyMzg1OFoXDTM2MTIzMDEyMzg1OFowJjEkMCIGA1UEAwwbZmxlZXR1aSBDQSAw
MzY0YzJkMjMzMzZhZmMwMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEaWY9RIwC
qj5yiHfTqV7e1EghFHn3AKvAgDehoNbOSfkiVsa0XQjL+jpGZ9ATfTjUOZArOsKz
j9SyMPg7YXDkF6NFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMC
AYYwHQYDVR0OBBYEFA8Bh0LRU+5qJOfASxwd/EXFojR8MAoGCCqGSM49BAMCA0gA
MEUCIQDmXscX6algDuEy0VPuXfgTyY2FHMPKWWp4CC/4QBilxgIgGzbSof658xgC
55qRtRjrc7Ub9vE+Can5NLFnKBS9pnw=
-----END CERTIFICATE-----
','gAAAAABrOP3yHV7h6-2P8Qr9raIxoritJI4-7XGeWjgsx1HoA8ZnhV2QBUoTFsdS3pIV8BSwmJyo-UO0lszHaJXNUTmjznKSrAxTMR3TEa4uJ8xYvCSConJV4Z8HxkKjv8qCFAn1IeGQT1XpA3bHZnSEAhpDBwgevJ-KGGseud4OW0HvOvMVrfxqcYAGPreCvE2OxKQlbvo77otdmzgEyxNchJ2Vp9BAev0n3wHiGTjyXZMol5vjbDJhLMwZKu6uT-m1GQx95RrVaikYqpHRGyvvr4rCpp6FWl2XhTx2Hgw1mqa1wB8fB3hfeThzsW213_9zGUUqt88E4nOzlVpY6XDO9CXfRXR5vFnHmk3cTXCfHfGhHQ_Phft4duZBHID9QBZmyKkVxU78sLOy5XW6ne1wkPrTW5iZsg==','2036-12-30 12:38:58','steady',1,'2027-01-02 13:38:58.344547',NULL,'','',NULL);
CREATE TABLE "sync_binding" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "layer" varchar(10) NOT NULL, "first_seen" datetime NOT NULL, "last_seen" datetime NULL, "cluster" text NOT NULL, "scope" text NOT NULL, "binding_ids" text NOT NULL CHECK ((JSON_VALID("binding_ids") OR "binding_ids" IS NULL)), "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "sync_binding" VALUES(1,'observed','2027-01-02 13:38:56.129624',NULL,'a.us-east1.123','pay','["pay-binding"]','123');
INSERT INTO "sync_binding" VALUES(2,'observed','2027-01-02 13:38:56.129624','2027-01-02 13:39:03.666385','b.us-east1.123','old','["old-binding"]','123');
INSERT INTO "sync_binding" VALUES(3,'observed','2027-01-02 13:38:56.129624',NULL,'b.us-east1.123','ops','["ops-binding"]','123');
INSERT INTO "sync_binding" VALUES(4,'observed','2027-01-02 13:38:56.129624','2027-01-02 13:39:04.126212','c.us-east1.123','ops','["ops-binding"]','123');
INSERT INTO "sync_binding" VALUES(5,'observed','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.299108','w0.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(6,'observed','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.299108','w1.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(7,'observed','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.299108','w2.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(8,'observed','2027-01-02 13:38:56.129624','2027-01-02 13:39:04.126212','w3.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(9,'observed','2027-01-02 13:38:56.129624','2027-01-02 13:39:04.126212','w4.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(10,'observed','2027-01-02 13:38:56.129624',NULL,'w5.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(11,'observed','2027-01-02 13:38:56.129624',NULL,'w6.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(12,'published','2027-01-02 13:38:56.129624',NULL,'a.us-east1.123','pay','["pay-binding"]','123');
INSERT INTO "sync_binding" VALUES(13,'published','2027-01-02 13:38:56.129624',NULL,'b.us-east1.123','old','["old-binding"]','123');
INSERT INTO "sync_binding" VALUES(14,'published','2027-01-02 13:38:56.129624',NULL,'b.us-east1.123','ops','["ops-binding"]','123');
INSERT INTO "sync_binding" VALUES(15,'published','2027-01-02 13:38:56.129624',NULL,'c.us-east1.123','ops','["ops-binding"]','123');
INSERT INTO "sync_binding" VALUES(16,'published','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.663480','w0.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(17,'published','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.663480','w1.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(18,'published','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.663480','w2.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(19,'published','2027-01-02 13:38:56.129624',NULL,'w3.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(20,'published','2027-01-02 13:38:56.129624',NULL,'w4.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(21,'published','2027-01-02 13:38:56.129624',NULL,'w5.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(22,'published','2027-01-02 13:38:56.129624',NULL,'w6.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(23,'observed','2027-01-02 13:39:05.844768',NULL,'w7.us-east1.123','web','["web-binding"]','123');
INSERT INTO "sync_binding" VALUES(24,'published','2027-01-02 13:39:05.844768',NULL,'w7.us-east1.123','web','["web-binding"]','123');
CREATE TABLE "sync_bundle" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "scopes" text NOT NULL CHECK ((JSON_VALID("scopes") OR "scopes" IS NULL)), "selector" text NOT NULL, "project" varchar(20) NOT NULL, "name" varchar(63) NOT NULL UNIQUE, "managed_by" varchar(16) NOT NULL, "paused_by" text NOT NULL, "created_at" datetime NOT NULL, "deleting_since" datetime NULL, "revision_id" bigint NULL REFERENCES "sync_revision" ("id") DEFERRABLE INITIALLY DEFERRED, "stable_id" bigint NULL REFERENCES "sync_revision" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "sync_bundle" VALUES(1,'["pay"]','','','motd','','','2027-01-02 13:38:57.537158',NULL,8,1);
INSERT INTO "sync_bundle" VALUES(2,'["pay"]','','','webhook','','','2027-01-02 13:38:58.247638',NULL,2,2);
INSERT INTO "sync_bundle" VALUES(3,'["pay"]','','','team','','','2027-01-02 13:38:58.913301',NULL,5,5);
INSERT INTO "sync_bundle" VALUES(4,'["pay"]','','','agent','','','2027-01-02 13:38:59.588333',NULL,4,4);
INSERT INTO "sync_bundle" VALUES(5,'["pay"]','','123','grant-79d6ecf4ec21','grant','','2027-01-02 13:39:00.862226',NULL,6,6);
CREATE TABLE "sync_caller" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "application_set" text NOT NULL, "project" varchar(20) NOT NULL, "scope" text NOT NULL, "first_seen" datetime NOT NULL, "last_seen" datetime NOT NULL, CONSTRAINT "one_caller" UNIQUE ("project", "scope", "application_set"));
INSERT INTO "sync_caller" VALUES(1,'web','123','web','2027-01-02 13:38:56.566417','2027-01-02 13:38:56.566417');
CREATE TABLE "sync_certificate" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "namespace" text NOT NULL, "name" text NOT NULL, "service" text NOT NULL, "certificate" text NOT NULL, "sealed_key" text NOT NULL, "expires_at" datetime NOT NULL, "authority_id" bigint NOT NULL REFERENCES "sync_authority" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_certificate" UNIQUE ("authority_id", "namespace", "name", "service"));
INSERT INTO "sync_certificate" VALUES(1,'released','webhook-tls','webhook','-----BEGIN CERTIFICATE-----
MIICETCCAbegAwIBAgIUKqwRtlo1CyB9hKwDTP4ZmddlrQcwCgYIKoZIzj0EAwIw
JjEkMCIGA1UEAwwbZmxlZXR1aSBDQSAwMzY0YzJkMjMzMzZhZmMwMB4XDTI3MDEw
MjEyMzg1OFoXDTI3MDQwMjEyMzg1OFowEjEQMA4GA1UEAwwHd2ViaG9vazBZMBMG
ByqGSM49AgEGCCqGSM49AwEHA0IABILSm4ZJO7lYexWrRqz48A26Xz42IuoF6YO+
izoiyuxUcn+cgnMMis+QnRXQWKj1B8SRDjTWmEjBwooVst+5cqajgdYwgdMwDAYD
VR0TAQH/BAIwADAOBgNVHQ8BAf8EBAMCB4AwHQYDVR0OBBYEFGg4pQCL9+hZrVYh
Yok7g/sYx+k9MF4GA1UdEQRXMFWCB3dlYmhvb2uCEHdlYmhvb2sucmVsZWFzZWSC
FHdlYmhvb2sucmVsZWFzZWQuc3ZjgiJ3ZWJob29rLnJlbGVhc2VkLnN2Yy5jbHVz
dGVyLmxvY2FsMBMGA1UdJQQMMAoGCCsGAQUFBwMBMB8GA1UdIwQYMBaAFA8Bh0LR
U+5qJOfASxwd/EXFojR8MAoGCCqGSM49BAMCA0gAMEUCIFMoueo607Ra5Q1HemDp
FpvzOztkSbEaEl5hx0BczzO5AiEA2JZwSfuHI3N7AfCBUgCV+oRA3TJ/00+dyw2e
aFdmzPo=
-----END CERTIFICATE-----
','gAAAAABrOP3yNGqlrmRUDpJJaGY-3o9YrtkRBUqKxYZsZzsFWFZWQYunE-HmiQa4xQ3Ststdl15cB4XamGJUBpKCL5-qvllLgee1HBElO0CtDFOuXyn4O1Fsah54nVAmDEP7TXTihUqGJYnWMjrGhERvd41ZaDQFuF5F7Ajz3KHDUANQMOA6iTN8NrQ2vx0AP_te_c3nikY_WkvU5WIOMKD1MfALlHEAGcC4DXplxHQSRhUAQmXs0CFmNnOnss46mLL5iSDNEP4tbfMxqgoy4Roe_BvbOVSMHQB-CYZOZnKkjJ87K44mOnvGUYmvgt8LeNow4ZyiLRTlwwFKyFdoQCzkiSs3OFf9N1mTjzwDzsIPGUUUqBANXN7cDpdGevsHFjWh1SQl5ZDKYPKmRySfwSwZJg-bGcq7fw==','2027-04-02 12:38:58',1);
CREATE TABLE "sync_change" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "at" datetime NOT NULL, "kind" text NOT NULL, "name" text NOT NULL, "cluster" text NOT NULL, "scope" text NOT NULL, "bundle" text NOT NULL, "outcome" varchar(10) NOT NULL, "reason" text NOT NULL, "diff" text NOT NULL, "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED, "run_id" bigint NULL REFERENCES "sync_run" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "sync_change" VALUES(1,'2027-01-02 13:38:56.129624','membership','a.us-east1.123','a.us-east1.123','','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(2,'2027-01-02 13:38:56.129624','membership','b.us-east1.123','b.us-east1.123','','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(3,'2027-01-02 13:38:56.129624','membership','c.us-east1.123','c.us-east1.123','','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(4,'2027-01-02 13:38:56.129624','membership','w0.us-east1.123','w0.us-east1.123','','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(5,'2027-01-02 13:38:56.129624','membership','w1.us-east1.123','w1.us-east1.123','','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(6,'2027-01-02 13:38:56.129624','membership','w2.us-east1.123','w2.us-east1.123','','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(7,'2027-01-02 13:38:56.129624','membership','w3.us-east1.123','w3.us-east1.123','','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(8,'2027-01-02 13:38:56.129624','membership','w4.us-east1.123','w4.us-east1.123','','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(9,'2027-01-02 13:38:56.129624','membership','w5.us-east1.123','w5.us-east1.123','','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(10,'2027-01-02 13:38:56.129624','membership','w6.us-east1.123','w6.us-east1.123','','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(11,'2027-01-02 13:38:56.129624','scope','pay','','pay','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(12,'2027-01-02 13:38:56.129624','scope','old','','old','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(13,'2027-01-02 13:38:56.129624','scope','ops','','ops','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(14,'2027-01-02 13:38:56.129624','scope','web','','web','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(15,'2027-01-02 13:38:56.129624','binding','a.us-east1.123 in pay','a.us-east1.123','pay','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(16,'2027-01-02 13:38:56.129624','binding','b.us-east1.123 in old','b.us-east1.123','old','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(17,'2027-01-02 13:38:56.129624','binding','b.us-east1.123 in ops','b.us-east1.123','ops','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(18,'2027-01-02 13:38:56.129624','binding','c.us-east1.123 in ops','c.us-east1.123','ops','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(19,'2027-01-02 13:38:56.129624','binding','w0.us-east1.123 in web','w0.us-east1.123','web','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(20,'2027-01-02 13:38:56.129624','binding','w1.us-east1.123 in web','w1.us-east1.123','web','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(21,'2027-01-02 13:38:56.129624','binding','w2.us-east1.123 in web','w2.us-east1.123','web','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(22,'2027-01-02 13:38:56.129624','binding','w3.us-east1.123 in web','w3.us-east1.123','web','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(23,'2027-01-02 13:38:56.129624','binding','w4.us-east1.123 in web','w4.us-east1.123','web','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(24,'2027-01-02 13:38:56.129624','binding','w5.us-east1.123 in web','w5.us-east1.123','web','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(25,'2027-01-02 13:38:56.129624','binding','w6.us-east1.123 in web','w6.us-east1.123','web','','created','Google lists it.','','123',1);
INSERT INTO "sync_change" VALUES(26,'2027-01-02 13:38:56.129624','Secret','a.us-east1.123','a.us-east1.123','','','created','it was missing','@@ -0,0 +1,16 @@
+apiVersion: v1
+data:
+  config: ''***''
+  name: ''***''
+  server: ''***''
+kind: Secret
+metadata:
+  annotations:
+    fleet.gke.io/managed-by-fleet-plugin: ''true''
+  labels:
+    argocd.argoproj.io/secret-type: cluster
+    label.fleetui/env: prod
+    scope.fleetui/pay: ''true''
+  name: a.us-east1.123
+  namespace: released
+type: Opaque','123',1);
INSERT INTO "sync_change" VALUES(27,'2027-01-02 13:38:56.129624','Secret','b.us-east1.123','b.us-east1.123','','','created','it was missing','@@ -0,0 +1,17 @@
+apiVersion: v1
+data:
+  config: ''***''
+  name: ''***''
+  server: ''***''
+kind: Secret
+metadata:
+  annotations:
+    fleet.gke.io/managed-by-fleet-plugin: ''true''
+  labels:
+    argocd.argoproj.io/secret-type: cluster
+    label.fleetui/env: test
+    scope.fleetui/old: ''true''
+    scope.fleetui/ops: ''true''
+  name: b.us-east1.123
+  namespace: released
+type: Opaque','123',1);
INSERT INTO "sync_change" VALUES(28,'2027-01-02 13:38:56.129624','Secret','c.us-east1.123','c.us-east1.123','','','created','it was missing','@@ -0,0 +1,16 @@
+apiVersion: v1
+data:
+  config: ''***''
+  name: ''***''
+  server: ''***''
+kind: Secret
+metadata:
+  annotations:
+    fleet.gke.io/managed-by-fleet-plugin: ''true''
+  labels:
+    argocd.argoproj.io/secret-type: cluster
+    label.fleetui/env: test
+    scope.fleetui/ops: ''true''
+  name: c.us-east1.123
+  namespace: released
+type: Opaque','123',1);
INSERT INTO "sync_change" VALUES(29,'2027-01-02 13:38:56.129624','Secret','w0.us-east1.123','w0.us-east1.123','','','created','it was missing','@@ -0,0 +1,16 @@
+apiVersion: v1
+data:
+  config: ''***''
+  name: ''***''
+  server: ''***''
+kind: Secret
+metadata:
+  annotations:
+    fleet.gke.io/managed-by-fleet-plugin: ''true''
+  labels:
+    argocd.argoproj.io/secret-type: cluster
+    label.fleetui/env: test
+    scope.fleetui/web: ''true''
+  name: w0.us-east1.123
+  namespace: released
+type: Opaque','123',1);
INSERT INTO "sync_change" VALUES(30,'2027-01-02 13:38:56.129624','Secret','w1.us-east1.123','w1.us-east1.123','','','created','it was missing','@@ -0,0 +1,16 @@
+apiVersion: v1
+data:
+  config: ''***''
+  name: ''***''
+  server: ''***''
+kind: Secret
+metadata:
+  annotations:
+    fleet.gke.io/managed-by-fleet-plugin: ''true''
+  labels:
+    argocd.argoproj.io/secret-type: cluster
+    label.fleetui/env: test
+    scope.fleetui/web: ''true''
+  name: w1.us-east1.123
+  namespace: released
+type: Opaque','123',1);
INSERT INTO "sync_change" VALUES(31,'2027-01-02 13:38:56.129624','Secret','w2.us-east1.123','w2.us-east1.123','','','created','it was missing','@@ -0,0 +1,16 @@
+apiVersion: v1
+data:
+  config: ''***''
+  name: ''***''
+  server: ''***''
+kind: Secret
+metadata:
+  annotations:
+    fleet.gke.io/managed-by-fleet-plugin: ''true''
+  labels:
+    argocd.argoproj.io/secret-type: cluster
+    label.fleetui/env: test
+    scope.fleetui/web: ''true''
+  name: w2.us-east1.123
+  namespace: released
+type: Opaque','123',1);
INSERT INTO "sync_change" VALUES(32,'2027-01-02 13:38:56.129624','Secret','w3.us-east1.123','w3.us-east1.123','','','created','it was missing','@@ -0,0 +1,16 @@
+apiVersion: v1
+data:
+  config: ''***''
+  name: ''***''
+  server: ''***''
+kind: Secret
+metadata:
+  annotations:
+    fleet.gke.io/managed-by-fleet-plugin: ''true''
+  labels:
+    argocd.argoproj.io/secret-type: cluster
+    label.fleetui/env: test
+    scope.fleetui/web: ''true''
+  name: w3.us-east1.123
+  namespace: released
+type: Opaque','123',1);
INSERT INTO "sync_change" VALUES(33,'2027-01-02 13:38:56.129624','Secret','w4.us-east1.123','w4.us-east1.123','','','created','it was missing','@@ -0,0 +1,16 @@
+apiVersion: v1
+data:
+  config: ''***''
+  name: ''***''
+  server: ''***''
+kind: Secret
+metadata:
+  annotations:
+    fleet.gke.io/managed-by-fleet-plugin: ''true''
+  labels:
+    argocd.argoproj.io/secret-type: cluster
+    label.fleetui/env: test
+    scope.fleetui/web: ''true''
+  name: w4.us-east1.123
+  namespace: released
+type: Opaque','123',1);
INSERT INTO "sync_change" VALUES(34,'2027-01-02 13:38:56.129624','Secret','w5.us-east1.123','w5.us-east1.123','','','created','it was missing','@@ -0,0 +1,16 @@
+apiVersion: v1
+data:
+  config: ''***''
+  name: ''***''
+  server: ''***''
+kind: Secret
+metadata:
+  annotations:
+    fleet.gke.io/managed-by-fleet-plugin: ''true''
+  labels:
+    argocd.argoproj.io/secret-type: cluster
+    label.fleetui/env: test
+    scope.fleetui/web: ''true''
+  name: w5.us-east1.123
+  namespace: released
+type: Opaque','123',1);
INSERT INTO "sync_change" VALUES(35,'2027-01-02 13:38:56.129624','Secret','w6.us-east1.123','w6.us-east1.123','','','created','it was missing','@@ -0,0 +1,16 @@
+apiVersion: v1
+data:
+  config: ''***''
+  name: ''***''
+  server: ''***''
+kind: Secret
+metadata:
+  annotations:
+    fleet.gke.io/managed-by-fleet-plugin: ''true''
+  labels:
+    argocd.argoproj.io/secret-type: cluster
+    label.fleetui/env: test
+    scope.fleetui/web: ''true''
+  name: w6.us-east1.123
+  namespace: released
+type: Opaque','123',1);
INSERT INTO "sync_change" VALUES(36,'2027-01-02 13:38:56.129624','answer','whole fleet','','','','created','Clusters listed: 10.','','123',1);
INSERT INTO "sync_change" VALUES(37,'2027-01-02 13:38:56.129624','answer','old','','old','','created','Clusters listed: 1.','','123',1);
INSERT INTO "sync_change" VALUES(38,'2027-01-02 13:38:56.129624','answer','ops','','ops','','created','Clusters listed: 2.','','123',1);
INSERT INTO "sync_change" VALUES(39,'2027-01-02 13:38:56.129624','answer','pay','','pay','','created','Clusters listed: 1.','','123',1);
INSERT INTO "sync_change" VALUES(40,'2027-01-02 13:38:56.129624','answer','web','','web','','created','Clusters listed: 7.','','123',1);
INSERT INTO "sync_change" VALUES(41,'2027-01-02 13:38:57.682165','ConfigMap','released/motd','a.us-east1.123','','motd','created','it was missing','','123',NULL);
INSERT INTO "sync_change" VALUES(42,'2027-01-02 13:38:58.358509','CA','a.us-east1.123','a.us-east1.123','','webhook','created','the cluster''s own CA, valid until 2036-12-30','','123',NULL);
INSERT INTO "sync_change" VALUES(43,'2027-01-02 13:38:58.361770','Certificate','released/webhook-tls','a.us-east1.123','','webhook','created','issued for webhook.released.svc, valid until 2027-04-02','','123',NULL);
INSERT INTO "sync_change" VALUES(44,'2027-01-02 13:38:58.387941','Secret','released/webhook-tls','a.us-east1.123','','webhook','created','it was missing','','123',NULL);
INSERT INTO "sync_change" VALUES(45,'2027-01-02 13:38:59.004557','Namespace','released-1','a.us-east1.123','','team','created','it was missing','','123',NULL);
INSERT INTO "sync_change" VALUES(46,'2027-01-02 13:38:59.004655','Namespace','released-2','a.us-east1.123','','team','created','it was missing','','123',NULL);
INSERT INTO "sync_change" VALUES(47,'2027-01-02 13:38:59.683563','Secret','released/agent','a.us-east1.123','','agent','created','it was missing','','123',NULL);
INSERT INTO "sync_change" VALUES(48,'2027-01-02 13:38:59.695034','Deployment','released/agent','a.us-east1.123','','agent','created','it was missing','','123',NULL);
INSERT INTO "sync_change" VALUES(49,'2027-01-02 13:39:00.396763','Namespace','released-2','a.us-east1.123','','team','held','needs approval: deleting a Namespace destroys what it holds','','123',NULL);
INSERT INTO "sync_change" VALUES(50,'2027-01-02 13:39:00.914783','RoleBinding','released/fleetui-grant-79d6ecf4ec21','a.us-east1.123','','grant-79d6ecf4ec21','created','it was missing','','123',NULL);
INSERT INTO "sync_change" VALUES(51,'2027-01-02 13:39:01.464554','RoleBinding','released/fleetui-grant-539a93b00f07','a.us-east1.123','','grant-539a93b00f07','created','it was missing','','123',NULL);
INSERT INTO "sync_change" VALUES(52,'2027-01-02 13:39:01.977437','RoleBinding','released/fleetui-grant-539a93b00f07','a.us-east1.123','','grant-539a93b00f07','deleted','it was revoked','','123',NULL);
INSERT INTO "sync_change" VALUES(53,'2027-01-02 13:39:02.299108','membership','w1.us-east1.123','w1.us-east1.123','','','held','Google''s list lacks it. It stays until that is confirmed.','','123',2);
INSERT INTO "sync_change" VALUES(54,'2027-01-02 13:39:02.299108','membership','w2.us-east1.123','w2.us-east1.123','','','held','Google''s list lacks it. It stays until that is confirmed.','','123',2);
INSERT INTO "sync_change" VALUES(55,'2027-01-02 13:39:02.299108','membership','w0.us-east1.123','w0.us-east1.123','','','held','Google''s list lacks it. It stays until that is confirmed.','','123',2);
INSERT INTO "sync_change" VALUES(56,'2027-01-02 13:39:02.663480','membership','w1.us-east1.123','w1.us-east1.123','','','deleted','Asked directly, Google says that it is not found.','','123',3);
INSERT INTO "sync_change" VALUES(57,'2027-01-02 13:39:02.663480','binding','w1.us-east1.123 in web','w1.us-east1.123','web','','deleted','Its membership is gone.','','123',3);
INSERT INTO "sync_change" VALUES(58,'2027-01-02 13:39:02.663480','membership','w0.us-east1.123','w0.us-east1.123','','','deleted','Asked directly, Google says that it is not found.','','123',3);
INSERT INTO "sync_change" VALUES(59,'2027-01-02 13:39:02.663480','binding','w0.us-east1.123 in web','w0.us-east1.123','web','','deleted','Its membership is gone.','','123',3);
INSERT INTO "sync_change" VALUES(60,'2027-01-02 13:39:02.663480','membership','w2.us-east1.123','w2.us-east1.123','','','deleted','Asked directly, Google says that it is not found.','','123',3);
INSERT INTO "sync_change" VALUES(61,'2027-01-02 13:39:02.663480','binding','w2.us-east1.123 in web','w2.us-east1.123','web','','deleted','Its membership is gone.','','123',3);
INSERT INTO "sync_change" VALUES(62,'2027-01-02 13:39:02.663480','Secret','w1.us-east1.123','w1.us-east1.123','','','deleted','its membership is gone','@@ -1,16 +0,0 @@
-apiVersion: v1
-data:
-  config: ''***''
-  name: ''***''
-  server: ''***''
-kind: Secret
-metadata:
-  annotations:
-    fleet.gke.io/managed-by-fleet-plugin: ''true''
-  labels:
-    argocd.argoproj.io/secret-type: cluster
-    label.fleetui/env: test
-    scope.fleetui/web: ''true''
-  name: w1.us-east1.123
-  namespace: released
-type: Opaque','123',3);
INSERT INTO "sync_change" VALUES(63,'2027-01-02 13:39:02.663480','Secret','w0.us-east1.123','w0.us-east1.123','','','deleted','its membership is gone','@@ -1,16 +0,0 @@
-apiVersion: v1
-data:
-  config: ''***''
-  name: ''***''
-  server: ''***''
-kind: Secret
-metadata:
-  annotations:
-    fleet.gke.io/managed-by-fleet-plugin: ''true''
-  labels:
-    argocd.argoproj.io/secret-type: cluster
-    label.fleetui/env: test
-    scope.fleetui/web: ''true''
-  name: w0.us-east1.123
-  namespace: released
-type: Opaque','123',3);
INSERT INTO "sync_change" VALUES(64,'2027-01-02 13:39:02.663480','Secret','w2.us-east1.123','w2.us-east1.123','','','deleted','its membership is gone','@@ -1,16 +0,0 @@
-apiVersion: v1
-data:
-  config: ''***''
-  name: ''***''
-  server: ''***''
-kind: Secret
-metadata:
-  annotations:
-    fleet.gke.io/managed-by-fleet-plugin: ''true''
-  labels:
-    argocd.argoproj.io/secret-type: cluster
-    label.fleetui/env: test
-    scope.fleetui/web: ''true''
-  name: w2.us-east1.123
-  namespace: released
-type: Opaque','123',3);
INSERT INTO "sync_change" VALUES(65,'2027-01-02 13:39:02.663480','answer','whole fleet','','','','updated','Clusters listed: 7.','','123',3);
INSERT INTO "sync_change" VALUES(66,'2027-01-02 13:39:02.663480','answer','web','','web','','updated','Clusters listed: 4.','','123',3);
INSERT INTO "sync_change" VALUES(67,'2027-01-02 13:39:03.332713','Namespace','released-2','a.us-east1.123','','team','held','the cluster is protected','','123',NULL);
INSERT INTO "sync_change" VALUES(68,'2027-01-02 13:39:03.640391','Namespace','released-2','a.us-east1.123','','team','held','removals are frozen','','123',NULL);
INSERT INTO "sync_change" VALUES(69,'2027-01-02 13:39:03.666385','binding','b.us-east1.123 in old','b.us-east1.123','old','','held','Google''s list lacks it. It would leave scope old with no clusters.','','123',4);
INSERT INTO "sync_change" VALUES(70,'2027-01-02 13:39:04.126212','membership','w3.us-east1.123','w3.us-east1.123','','','held','Google''s list lacks it. It would make 4 removals in an hour from the fleet''s clusters (10); the limit is 3.','','123',5);
INSERT INTO "sync_change" VALUES(71,'2027-01-02 13:39:04.126212','binding','c.us-east1.123 in ops','c.us-east1.123','ops','','held','Google''s list lacks it. It stays until that is confirmed.','','123',5);
INSERT INTO "sync_change" VALUES(72,'2027-01-02 13:39:04.126212','binding','w4.us-east1.123 in web','w4.us-east1.123','web','','held','Google''s list lacks it. It would make 5 removals in an hour from scope web''s clusters (7); the limit is 3.','','123',5);
INSERT INTO "sync_change" VALUES(73,'2027-01-02 13:39:05.844768','membership','w7.us-east1.123','w7.us-east1.123','','','created','Google lists it.','','123',6);
INSERT INTO "sync_change" VALUES(74,'2027-01-02 13:39:05.844768','binding','w7.us-east1.123 in web','w7.us-east1.123','web','','created','Google lists it.','','123',6);
INSERT INTO "sync_change" VALUES(75,'2027-01-02 13:39:05.844768','Secret','w7.us-east1.123','w7.us-east1.123','','','created','it was missing','@@ -0,0 +1,16 @@
+apiVersion: v1
+data:
+  config: ''***''
+  name: ''***''
+  server: ''***''
+kind: Secret
+metadata:
+  annotations:
+    fleet.gke.io/managed-by-fleet-plugin: ''true''
+  labels:
+    argocd.argoproj.io/secret-type: cluster
+    label.fleetui/env: test
+    scope.fleetui/web: ''true''
+  name: w7.us-east1.123
+  namespace: released
+type: Opaque','123',6);
INSERT INTO "sync_change" VALUES(76,'2027-01-02 13:39:05.844768','answer','whole fleet','','','','updated','Clusters listed: 8.','','123',6);
INSERT INTO "sync_change" VALUES(77,'2027-01-02 13:39:05.844768','answer','web','','web','','updated','Clusters listed: 5.','','123',6);
CREATE TABLE "sync_delivery" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "project" varchar(20) NOT NULL, "cluster" text NOT NULL, "cluster_uid" text NOT NULL, "managed" bool NOT NULL, "leaving_since" datetime NULL, "hold" text NOT NULL, "state" varchar(12) NOT NULL, "reason" text NOT NULL, "since" datetime NOT NULL, "unready" text NOT NULL, "leftovers" text NOT NULL, "tolerated" bool NOT NULL, "due_at" datetime NULL, "priority" smallint unsigned NOT NULL CHECK ("priority" >= 0), "attempts" integer unsigned NOT NULL CHECK ("attempts" >= 0), "generation" integer unsigned NOT NULL CHECK ("generation" >= 0), "checked_at" datetime NULL, "check_at" datetime NULL, "bundle_id" bigint NOT NULL REFERENCES "sync_bundle" ("id") DEFERRABLE INITIALLY DEFERRED, "applied_id" bigint NULL REFERENCES "sync_revision" ("id") DEFERRABLE INITIALLY DEFERRED, "begun_id" bigint NULL REFERENCES "sync_revision" ("id") DEFERRABLE INITIALLY DEFERRED, "wanted_id" bigint NULL REFERENCES "sync_revision" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_delivery" UNIQUE ("bundle_id", "cluster"));
INSERT INTO "sync_delivery" VALUES(1,'123','a.us-east1.123','uid-a',0,NULL,'','pending','','2027-01-02 13:39:06.381834','','',0,'2027-01-02 13:39:06.381841',2,0,2,'2027-01-02 13:38:57.688171','2027-01-02 13:50:10.180986',1,1,1,8);
INSERT INTO "sync_delivery" VALUES(2,'123','a.us-east1.123','uid-a',0,NULL,'','applied','','2027-01-02 13:38:58.392368','','',0,'2027-01-02 13:50:10.180986',4,0,1,'2027-01-02 13:38:58.392368','2027-01-02 13:50:10.180986',2,2,2,2);
INSERT INTO "sync_delivery" VALUES(3,'123','a.us-east1.123','uid-a',0,NULL,'','held','Namespace/released-2: removals are frozen','2027-01-02 13:39:00.398653','','',0,'2027-01-02 13:50:10.180986',4,0,7,'2027-01-02 13:38:59.007966','2027-01-02 13:50:10.180986',3,5,3,5);
INSERT INTO "sync_delivery" VALUES(4,'123','a.us-east1.123','uid-a',0,NULL,'','applied','','2027-01-02 13:38:59.697964','Deployment/released/agent: its controller has not yet seen this version','',0,'2027-01-02 13:39:05.988909',4,2,1,'2027-01-02 13:38:59.697964','2027-01-02 13:50:10.180986',4,4,4,4);
INSERT INTO "sync_delivery" VALUES(5,'123','a.us-east1.123','uid-a',1,NULL,'','applied','','2027-01-02 13:39:00.918427','','',0,'2027-01-02 13:50:10.180986',4,0,1,'2027-01-02 13:39:00.918427','2027-01-02 13:50:10.180986',5,6,6,6);
CREATE TABLE "sync_discovery" ("cluster" text NOT NULL PRIMARY KEY, "kinds" text NOT NULL CHECK ((JSON_VALID("kinds") OR "kinds" IS NULL)));
CREATE TABLE "sync_draft" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "scopes" text NOT NULL CHECK ((JSON_VALID("scopes") OR "scopes" IS NULL)), "selector" text NOT NULL, "project" varchar(20) NOT NULL, "name" varchar(63) NOT NULL, "sealed" text NOT NULL, "actor" text NOT NULL, "created_at" datetime NOT NULL);
CREATE TABLE "sync_fleet" ("project" varchar(20) NOT NULL PRIMARY KEY, "version" varchar(32) NOT NULL, "imported_at" datetime NULL, "attempted_at" datetime NULL, "polled_at" datetime NULL, "error" text NOT NULL, "stale_locations" text NOT NULL CHECK ((JSON_VALID("stale_locations") OR "stale_locations" IS NULL)), "unverified" text NOT NULL CHECK ((JSON_VALID("unverified") OR "unverified" IS NULL)), "recent_removals" text NOT NULL CHECK ((JSON_VALID("recent_removals") OR "recent_removals" IS NULL)), "failing_since" datetime NULL, "passes" bigint unsigned NOT NULL CHECK ("passes" >= 0), "total_pass_ms" bigint unsigned NOT NULL CHECK ("total_pass_ms" >= 0), "last_pass_ms" integer unsigned NOT NULL CHECK ("last_pass_ms" >= 0), "google_errors" bigint unsigned NOT NULL CHECK ("google_errors" >= 0), "kubernetes_errors" bigint unsigned NOT NULL CHECK ("kubernetes_errors" >= 0));
INSERT INTO "sync_fleet" VALUES('123','3c7b049b48614eceb6891ffc0504b2ad','2027-01-02 13:38:56.074398','2027-01-02 13:39:05.844768','2027-01-02 13:39:05.839112','','{}','[]','[["2027-01-02T13:39:02.651352+00:00", "scope web''s clusters", 3], ["2027-01-02T13:39:02.651352+00:00", "the fleet''s clusters", 3]]',NULL,29,835,205,0,0);
CREATE TABLE "sync_grant" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(63) NOT NULL UNIQUE, "project" varchar(20) NOT NULL, "scope" text NOT NULL, "subject_kind" text NOT NULL, "subject" text NOT NULL, "namespace" text NOT NULL, "role" text NOT NULL, "expires_at" datetime NULL, "from_file" bool NOT NULL, "granted_at" datetime NOT NULL, "granted_by" text NOT NULL, "reason" text NOT NULL, "ended_at" datetime NULL, "revoked_by" text NOT NULL, "revoke_reason" text NOT NULL, "revoked_from" integer unsigned NOT NULL CHECK ("revoked_from" >= 0), "bundle_id" bigint NULL UNIQUE REFERENCES "sync_bundle" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "sync_grant" VALUES(1,'grant-79d6ecf4ec21','123','pay','group','staying@example.com','released','view',NULL,0,'2027-01-02 13:39:00.877168','cli:operator','on-call',NULL,'','',0,5);
INSERT INTO "sync_grant" VALUES(2,'grant-539a93b00f07','123','pay','group','leaving@example.com','released','view',NULL,0,'2027-01-02 13:39:01.408473','cli:operator','on-call','2027-01-02 13:39:01.922527','cli:operator','on-call',1,NULL);
CREATE TABLE "sync_heartbeat" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "at" datetime NOT NULL);
INSERT INTO "sync_heartbeat" VALUES(1,'2027-01-02 13:39:07.905139');
CREATE TABLE "sync_identity" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "issuer" text NOT NULL, "subject" text NOT NULL, "user_id" integer NOT NULL UNIQUE REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_identity" UNIQUE ("issuer", "subject"));
CREATE TABLE "sync_installation" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "uid" char(32) NOT NULL, "mode" varchar(16) NOT NULL, "frozen_at" datetime NULL, "frozen_by" text NOT NULL, "frozen_reason" text NOT NULL, "token_digest" varchar(64) NOT NULL);
INSERT INTO "sync_installation" VALUES(1,'70406ae040e04c5e9623b9ce27dedccb','full','2027-01-02 13:39:03.488029','cli:operator','release week','');
CREATE TABLE "sync_item" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group" text NOT NULL, "kind" text NOT NULL, "namespace" text NOT NULL, "name" text NOT NULL, "api_version" text NOT NULL, "claimed" bool NOT NULL, "uid" text NOT NULL, "hash" varchar(32) NOT NULL, "fingerprint" varchar(32) NOT NULL, "outcome" varchar(10) NOT NULL, "reason" text NOT NULL, "unready" text NOT NULL, "needs_approval" bool NOT NULL, "approved_by" text NOT NULL, "delivery_id" bigint NOT NULL REFERENCES "sync_delivery" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_item" UNIQUE ("delivery_id", "group", "kind", "namespace", "name"));
INSERT INTO "sync_item" VALUES(1,'','ConfigMap','released','motd','v1',1,'8ea34000-39be-4b73-8205-8a2348cc6e6b','81c8367820ce4772c5085a33910e4293','b1602fd8ae5dd59c3d33a6c30e8eb0ef','created','it was missing','',0,'',1);
INSERT INTO "sync_item" VALUES(3,'','Secret','released','webhook-tls','v1',1,'045755c7-c64d-429a-ba86-c93dd7946f1a','ebdd1b557b30934b0c6c5d920a91d033','e73af85c5dbd85268882747937843ee8','created','it was missing','',0,'',2);
INSERT INTO "sync_item" VALUES(5,'','Namespace','','released-1','v1',1,'bdc47a48-9f5b-469b-9792-db367540ae87','be7d15f39937d25133fb6411b018d2dd','c72e10014601b86f84edfb9f7837c544','created','it was missing','',0,'',3);
INSERT INTO "sync_item" VALUES(6,'','Namespace','','released-2','v1',1,'099f00f7-5ac0-40be-aac1-a185a8030299','','0fe57f3fa6003eccac35fee9b0e693ac','held','removals are frozen','',0,'',3);
INSERT INTO "sync_item" VALUES(9,'','Secret','released','agent','v1',1,'23650510-a15d-4888-bb70-a67b18ac7578','0bc3c67ce91a7d6f049bb9a1e019513d','3b4296c63c0976ac72195492588c04fe','created','it was missing','',0,'',4);
INSERT INTO "sync_item" VALUES(11,'apps','Deployment','released','agent','apps/v1',1,'650c007c-72ce-4e9f-a754-534a8254f562','0d9595d1113f794699ced609f9cf0691','6942a36aee02eff2daea642f8b3fb3ed','unchanged','','its controller has not yet seen this version',0,'',4);
INSERT INTO "sync_item" VALUES(14,'rbac.authorization.k8s.io','RoleBinding','released','fleetui-grant-79d6ecf4ec21','rbac.authorization.k8s.io/v1',1,'c0e96922-4d7f-487f-9338-40cefcfb132d','68467a62084fd14fdfa09335069acf79','3066be5000a1c77cc77565b6d9bccf0e','created','it was missing','',0,'',5);
CREATE TABLE "sync_job" ("name" varchar(100) NOT NULL PRIMARY KEY, "due_at" datetime NOT NULL, "queued_until" datetime NOT NULL, "started_at" datetime NULL);
INSERT INTO "sync_job" VALUES('pass:123','2027-01-02 13:39:07.894780','2027-01-02 13:39:10.896392','2027-01-02 13:39:04.116927');
INSERT INTO "sync_job" VALUES('survey:','2027-01-02 13:39:07.894780','2027-01-02 13:39:22.900166','2027-01-02 13:39:03.912962');
INSERT INTO "sync_job" VALUES('trim:','2027-01-02 13:39:07.894780','2027-01-02 13:39:22.901078','2027-01-02 13:38:56.239660');
INSERT INTO "sync_job" VALUES('announce:','2027-01-02 13:39:07.894780','2027-01-02 13:39:22.901916','2027-01-02 13:38:56.289832');
INSERT INTO "sync_job" VALUES('sources:','2027-01-02 13:39:07.894780','2027-01-02 13:39:22.902722','2027-01-02 13:39:03.930839');
INSERT INTO "sync_job" VALUES('abandoned:','2027-01-02 13:39:07.894780','2027-01-02 13:39:22.903479','2027-01-02 13:39:03.926440');
INSERT INTO "sync_job" VALUES('team-access:123','2027-01-02 13:39:07.894780','2027-01-02 13:39:22.904328','2027-01-02 13:39:03.935909');
CREATE TABLE "sync_lane" ("name" text NOT NULL PRIMARY KEY, "urgent" bool NOT NULL, "trusted_until" datetime NOT NULL);
INSERT INTO "sync_lane" VALUES('align',1,'2027-01-02 13:39:11.906002');
INSERT INTO "sync_lane" VALUES('deliver bundles a.us-east1.123',0,'2027-01-02 13:39:11.906002');
CREATE TABLE "sync_membership" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "layer" varchar(10) NOT NULL, "first_seen" datetime NOT NULL, "last_seen" datetime NULL, "name" text NOT NULL, "short_name" text NOT NULL, "location" text NOT NULL, "server" text NOT NULL, "labels" text NOT NULL CHECK ((JSON_VALID("labels") OR "labels" IS NULL)), "uid" text NOT NULL, "platform" text NOT NULL, "state" text NOT NULL, "cluster_missing" bool NOT NULL, "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "sync_membership" VALUES(1,'observed','2027-01-02 13:38:56.129624',NULL,'a.us-east1.123','a','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/a','{"env":"prod"}','uid-a','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(2,'observed','2027-01-02 13:38:56.129624',NULL,'b.us-east1.123','b','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/b','{"env":"test"}','uid-b','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(3,'observed','2027-01-02 13:38:56.129624',NULL,'c.us-east1.123','c','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/c','{"env":"test"}','uid-c','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(4,'observed','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.299108','w0.us-east1.123','w0','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w0','{"env":"test"}','uid-w0','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(5,'observed','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.299108','w1.us-east1.123','w1','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w1','{"env":"test"}','uid-w1','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(6,'observed','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.299108','w2.us-east1.123','w2','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w2','{"env":"test"}','uid-w2','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(7,'observed','2027-01-02 13:38:56.129624','2027-01-02 13:39:04.126212','w3.us-east1.123','w3','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w3','{"env":"test"}','uid-w3','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(8,'observed','2027-01-02 13:38:56.129624',NULL,'w4.us-east1.123','w4','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w4','{"env":"test"}','uid-w4','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(9,'observed','2027-01-02 13:38:56.129624',NULL,'w5.us-east1.123','w5','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w5','{"env":"test"}','uid-w5','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(10,'observed','2027-01-02 13:38:56.129624',NULL,'w6.us-east1.123','w6','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w6','{"env":"test"}','uid-w6','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(11,'published','2027-01-02 13:38:56.129624',NULL,'a.us-east1.123','a','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/a','{"env":"prod"}','uid-a','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(12,'published','2027-01-02 13:38:56.129624',NULL,'b.us-east1.123','b','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/b','{"env":"test"}','uid-b','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(13,'published','2027-01-02 13:38:56.129624',NULL,'c.us-east1.123','c','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/c','{"env":"test"}','uid-c','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(14,'published','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.663480','w0.us-east1.123','w0','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w0','{"env":"test"}','uid-w0','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(15,'published','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.663480','w1.us-east1.123','w1','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w1','{"env":"test"}','uid-w1','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(16,'published','2027-01-02 13:38:56.129624','2027-01-02 13:39:02.663480','w2.us-east1.123','w2','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w2','{"env":"test"}','uid-w2','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(17,'published','2027-01-02 13:38:56.129624',NULL,'w3.us-east1.123','w3','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w3','{"env":"test"}','uid-w3','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(18,'published','2027-01-02 13:38:56.129624',NULL,'w4.us-east1.123','w4','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w4','{"env":"test"}','uid-w4','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(19,'published','2027-01-02 13:38:56.129624',NULL,'w5.us-east1.123','w5','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w5','{"env":"test"}','uid-w5','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(20,'published','2027-01-02 13:38:56.129624',NULL,'w6.us-east1.123','w6','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w6','{"env":"test"}','uid-w6','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(21,'observed','2027-01-02 13:39:05.844768',NULL,'w7.us-east1.123','w7','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w7','{"env":"test"}','uid-w7','gke','READY',0,'123');
INSERT INTO "sync_membership" VALUES(22,'published','2027-01-02 13:39:05.844768',NULL,'w7.us-east1.123','w7','us-east1','https://us-east1-connectgateway.googleapis.com/v1/projects/123/locations/us-east1/gkeMemberships/w7','{"env":"test"}','uid-w7','gke','READY',0,'123');
CREATE TABLE "sync_operatoraction" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "at" datetime NOT NULL, "actor" text NOT NULL, "action" text NOT NULL, "target" text NOT NULL, "reason" text NOT NULL, "detail" text NOT NULL CHECK ((JSON_VALID("detail") OR "detail" IS NULL)));
INSERT INTO "sync_operatoraction" VALUES(1,'2027-01-02 13:38:52.752810','cli:operator','create user','admin','','{"roles": ["deployer", "operator"]}');
INSERT INTO "sync_operatoraction" VALUES(2,'2027-01-02 13:38:53.439063','cli:operator','create user','reader','','{"roles": ["viewer"]}');
INSERT INTO "sync_operatoraction" VALUES(3,'2027-01-02 13:38:54.118920','cli:operator','create token','ci','','{"roles": ["operator"]}');
INSERT INTO "sync_operatoraction" VALUES(4,'2027-01-02 13:38:54.491427','cli:operator','create token','revoked','','{"roles": ["operator"]}');
INSERT INTO "sync_operatoraction" VALUES(5,'2027-01-02 13:38:54.885956','cli:operator','revoke token','revoked','','{}');
INSERT INTO "sync_operatoraction" VALUES(6,'2027-01-02 13:38:57.536074','cli:operator','apply bundle','motd','','{"aimed_at": "scope pay", "objects": 1}');
INSERT INTO "sync_operatoraction" VALUES(7,'2027-01-02 13:38:58.246581','cli:operator','apply bundle','webhook','','{"aimed_at": "scope pay", "objects": 1}');
INSERT INTO "sync_operatoraction" VALUES(8,'2027-01-02 13:38:58.912278','cli:operator','apply bundle','team','','{"aimed_at": "scope pay", "objects": 2}');
INSERT INTO "sync_operatoraction" VALUES(9,'2027-01-02 13:38:59.587255','cli:operator','apply bundle','agent','','{"aimed_at": "scope pay", "objects": 0}');
INSERT INTO "sync_operatoraction" VALUES(10,'2027-01-02 13:39:00.172310','cli:operator','apply bundle','team','','{"aimed_at": "scope pay", "objects": 1}');
INSERT INTO "sync_operatoraction" VALUES(11,'2027-01-02 13:39:00.860980','cli:operator','grant','pay','on-call','{"count": 1, "grants": ["group staying@example.com: view in released on scope pay"]}');
INSERT INTO "sync_operatoraction" VALUES(12,'2027-01-02 13:39:01.392290','cli:operator','grant','pay','on-call','{"count": 1, "grants": ["group leaving@example.com: view in released on scope pay"]}');
INSERT INTO "sync_operatoraction" VALUES(13,'2027-01-02 13:39:01.922095','cli:operator','revoke','pay','on-call','{"count": 1, "grants": ["group leaving@example.com: view in released on scope pay"]}');
INSERT INTO "sync_operatoraction" VALUES(14,'2027-01-02 13:39:03.070378','cli:operator','protect','a.us-east1.123','takes the payments','{}');
INSERT INTO "sync_operatoraction" VALUES(15,'2027-01-02 13:39:03.485813','cli:operator','freeze','','release week','{}');
INSERT INTO "sync_operatoraction" VALUES(16,'2027-01-02 13:39:04.093888','cli:operator','approve','5e3c92fbcfa28fde','retired','{"removals": ["123: binding b.us-east1.123 in old"]}');
INSERT INTO "sync_operatoraction" VALUES(17,'2027-01-02 13:39:06.363584','cli:operator','apply bundle','motd','','{"aimed_at": "scope pay", "objects": 1}');
INSERT INTO "sync_operatoraction" VALUES(18,'2027-01-02 13:39:07.448503','token:ci','sync','123','left in the queue','{}');
CREATE TABLE "sync_placement" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group" text NOT NULL, "kind" text NOT NULL, "namespace" text NOT NULL, "name" text NOT NULL, "service" text NOT NULL, "stage" integer unsigned NOT NULL CHECK ("stage" >= 0), "expires_at" datetime NOT NULL, "applied_stage" integer unsigned NOT NULL CHECK ("applied_stage" >= 0), "applied_expires_at" datetime NULL, "authority_id" bigint NOT NULL REFERENCES "sync_authority" ("id") DEFERRABLE INITIALLY DEFERRED, "delivery_id" bigint NOT NULL REFERENCES "sync_delivery" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_placement" UNIQUE ("delivery_id", "group", "kind", "namespace", "name"));
INSERT INTO "sync_placement" VALUES(1,'','Secret','released','webhook-tls','webhook',1,'2027-04-02 12:38:58',1,'2027-04-02 12:38:58',1,2);
CREATE TABLE "sync_presence" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group" text NOT NULL, "kind" text NOT NULL, "namespace" text NOT NULL, "name" text NOT NULL, "bundle" varchar(63) NOT NULL, "cluster" text NOT NULL, "cluster_uid" text NOT NULL, "since" datetime NOT NULL, "until" datetime NULL, "abandoned" bool NOT NULL);
INSERT INTO "sync_presence" VALUES(1,'rbac.authorization.k8s.io','RoleBinding','released','fleetui-grant-79d6ecf4ec21','grant-79d6ecf4ec21','a.us-east1.123','uid-a','2027-01-02 13:39:00.915255',NULL,0);
INSERT INTO "sync_presence" VALUES(2,'rbac.authorization.k8s.io','RoleBinding','released','fleetui-grant-539a93b00f07','grant-539a93b00f07','a.us-east1.123','uid-a','2027-01-02 13:39:01.465003','2027-01-02 13:39:01.977497',0);
CREATE TABLE "sync_preview" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "bundle" varchar(63) NOT NULL, "sealed" text NOT NULL, "actor" text NOT NULL, "created_at" datetime NOT NULL, "clusters" text NOT NULL CHECK ((JSON_VALID("clusters") OR "clusters" IS NULL)), "skipped" integer unsigned NOT NULL CHECK ("skipped" >= 0), "results" text NOT NULL CHECK ((JSON_VALID("results") OR "results" IS NULL)), "done" bool NOT NULL);
CREATE TABLE "sync_problem" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(16) NOT NULL, "subject" text NOT NULL, "message" text NOT NULL, "since" datetime NOT NULL, "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "sync_protection" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "cluster" text NOT NULL UNIQUE, "actor" text NOT NULL, "reason" text NOT NULL, "since" datetime NOT NULL);
INSERT INTO "sync_protection" VALUES(1,'a.us-east1.123','cli:operator','takes the payments','2027-01-02 13:39:03.070847');
CREATE TABLE "sync_removal" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(10) NOT NULL, "cluster" text NOT NULL, "scope" text NOT NULL, "since" datetime NOT NULL, "polls" smallint unsigned NOT NULL CHECK ("polls" >= 0), "hold" varchar(16) NOT NULL, "reason" text NOT NULL, "evidence" text NOT NULL, "checked_at" datetime NULL, "bindings" text NOT NULL CHECK ((JSON_VALID("bindings") OR "bindings" IS NULL)), "approved_by" text NOT NULL, "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_removal" UNIQUE ("fleet_id", "kind", "cluster", "scope"));
INSERT INTO "sync_removal" VALUES(4,'binding','b.us-east1.123','old','2027-01-02 13:39:03.665323',2,'empties','It would leave scope old with no clusters.','Asked directly, Google says that it is not found.','2027-01-02 13:39:04.020730','[["b.us-east1.123","old"]]','cli:operator','123');
INSERT INTO "sync_removal" VALUES(5,'membership','w3.us-east1.123','','2027-01-02 13:39:04.125087',2,'limit','It would make 4 removals in an hour from the fleet''s clusters (10); the limit is 3.','Asked directly, Google says that it is not found.','2027-01-02 13:39:05.052158','[["w3.us-east1.123","web"]]','','123');
INSERT INTO "sync_removal" VALUES(6,'binding','c.us-east1.123','ops','2027-01-02 13:39:04.125087',2,'','','',NULL,'[["c.us-east1.123","ops"]]','','123');
INSERT INTO "sync_removal" VALUES(7,'binding','w4.us-east1.123','web','2027-01-02 13:39:04.125087',2,'limit','It would make 5 removals in an hour from scope web''s clusters (7); the limit is 3.','Asked directly, Google says that it is not found.','2027-01-02 13:39:05.052158','[["w4.us-east1.123","web"]]','','123');
CREATE TABLE "sync_restart" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group" text NOT NULL, "kind" text NOT NULL, "namespace" text NOT NULL, "name" text NOT NULL, "phase" varchar(8) NOT NULL, "reason" text NOT NULL, "replicas" integer unsigned NOT NULL CHECK ("replicas" >= 0), "manager" text NOT NULL, "since" datetime NOT NULL, "deadline" datetime NULL, "failure" text NOT NULL, "generation" integer unsigned NOT NULL CHECK ("generation" >= 0), "delivery_id" bigint NOT NULL REFERENCES "sync_delivery" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "sync_revision" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "number" integer unsigned NOT NULL CHECK ("number" >= 0), "digest" varchar(32) NOT NULL, "sealed" text NOT NULL, "refs" text NOT NULL CHECK ((JSON_VALID("refs") OR "refs" IS NULL)), "size" integer unsigned NOT NULL CHECK ("size" >= 0), "finished" bool NOT NULL, "created_at" datetime NOT NULL, "actor" text NOT NULL, "reason" text NOT NULL, "bundle_id" bigint NOT NULL REFERENCES "sync_bundle" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_revision" UNIQUE ("bundle_id", "number"));
INSERT INTO "sync_revision" VALUES(1,1,'b595ceb5f13f7bfcf244b96c977d1d66','gAAAAABrOP3xtYLLHCkHQXWO-vSDsIJzB0xhmue8HONx015fBrHwSXWNP3iKDX42yQD3cuExPi0iLX0CH1drnPkU7l-rQAaBPckXgnd6q6Xo3eXY6CMPn16ds6wFCMuS0OM6h7h4pr94whK4FQTU3hfJMoqIwwCfRYI_Yx9bS2RyS-OQJb8nLH7cIyaEU4MUlbAvRr7B88bOTWP8ZpGsa4CW6v5XTWtvy5X633QbZNsuTE2rtyWih9rnjFueCgmKR4fKwwHAuKatCZRnMtwztCw59vN73jZiAw==','[["", "ConfigMap", "released", "motd"]]',1,1,'2027-01-02 13:38:57.549445','cli:operator','',1);
INSERT INTO "sync_revision" VALUES(2,1,'a723f7198faa4ad59c9fc63b8b74f3e4','gAAAAABrOP3ypEyBO4YwFh9suE6ZtEe5McQao8uqRZRNJ0bA89oPuZm1nLn7pOVZpsg9-498X_18eJ5NHifX4ReBrObe0Q8MLjhpNLvYG_Y1LEKI4s0EQ94KnrefxhpN37IfeAIyZXKzcobRjrXlmFsqylJKkE2ooPEXAlw0Kdgrh0ZgZlqeQ8x3-lWHX5KFswBSd6nxhvWWcaygZSlz6kOg0Qp72KcsL2ZiW0lt4O10eNn_tK82584MCigJZvwTySJvHN_1xwL7rP9bgomoYwzGuokjMg0Z9hjmOcYBlTsKrbLaRgHNKAE=','[["", "Secret", "released", "webhook-tls"]]',1,1,'2027-01-02 13:38:58.259121','cli:operator','',2);
INSERT INTO "sync_revision" VALUES(3,1,'793416cfb71378c6116fc3c0fa000d30','gAAAAABrOP3yULev1drlqmCPOdUkHxWErCsfMqsiRogbYgfETc-BpJ9yZPiWkKuPYe38BdFYyRJCAPwBY7O6zMFkITue3X5jjSoTIW3SC8eC9ZnBfcCqV1EFN_SPpIO-sSbPwJR2ahlk4Hsq_lyMPJqFCnWYCA7CeerSHO59X384DTcLNX1-q9YKGeWQIajs716VHlwh-K33v0loSvcB9yQMlBE21o9FnDCZZ8ElOn62isNFuvdhoG-2bq2dhnbM219Iqd_V98HwV4G9y7lCb4P4SEk8OgpH9g==','[["", "Namespace", "", "released-1"], ["", "Namespace", "", "released-2"]]',2,1,'2027-01-02 13:38:58.922928','cli:operator','',3);
INSERT INTO "sync_revision" VALUES(4,1,'b46035666f0fd54afe8659c3d441d61e','gAAAAABrOP3zUk-sMd_PFLyr1BrM2FIdlokSiAK5PoLxYb8_ojS79AAKoT5b4acIDFFsHNdwy5INAq7tRPSNnT-D1Onh68nqXzNlIu3MPy-Nch2AQDSV4aQHrRGjURotRhOBM_O4gt4GcClyA0GDAdCCoP_KTn1F-f58QqgOHxftF7umlIkiybrm9KGqQem2NtVrJ-1Ddv5EokwRNAC1Zy2RN6plLeDGiU7GP2a5kN6c56sYnFt6wAE=','[]',0,1,'2027-01-02 13:38:59.599999','cli:operator','',4);
INSERT INTO "sync_revision" VALUES(5,2,'99544b9cd9e4ea521f50326ab4c1e00f','gAAAAABrOP30pM_NGfJcG-gDn-5ElgkbXuxy5ZxFQx4QPrrvKbAonrLaZxXTdhPHaW4N5Uzv31oivX9nEdS5FZh9GjJgaOudVusPGJIcOca_tnYsRJwZ_zWY0Br-HSN7aThvmjbvX0izbbLcwasd7x-HlQ3oDdel-APnUhoBEtc_wxAj9b1y0XrgCJcfrhXJp2hQY3AN6w8qTIQv8OIazlLsXU9zqUUcmpDGd4Ko7BChbCzpvd96wztwfHgCBN6Me-p8lY7CDU7U','[["", "Namespace", "", "released-1"]]',1,1,'2027-01-02 13:39:00.182535','cli:operator','',3);
INSERT INTO "sync_revision" VALUES(6,1,'4bfc6acf8342b867d95f6f11490d6402','gAAAAABrOP30ixHvET6-m8xpk3MiKCxtMnLrSzdySFJwwe835AOAo0sJpdnU3Jg8ZAZYLu8QWUsij0fWmyPLH1RmMexJUBpAAj6kzruHQ5iCPN0cfyVv--6leF0LlvqT6phJ1h1vOnWoseVpNGqzwkDHn1BoX-7mMJuDiaIUfB2jlY_PGnQrU1lidRI_CZTDIT10tW0x3wnCUCdfHGraHRKpjKizWHb8hZxtTwHnDF98cjY-7_j9zQkoKTvQPrg2jZxn2p4ofI-rbYkccADiRuTrbvDT_-hcO2mc54gBhFxAz66z5y3zo22cvWKWlCx7a-JFrL85nSDT7k34tdgHqIsEsJGlx1SkHYmNUSb4LCuToMCJQfDdpFJN16Ip04H93WBsyacbF_MVyv-owz8KHQ74_K3hjzmvVw==','[["rbac.authorization.k8s.io", "RoleBinding", "released", "fleetui-grant-79d6ecf4ec21"]]',1,1,'2027-01-02 13:39:00.872067','cli:operator','on-call',5);
INSERT INTO "sync_revision" VALUES(8,2,'5dd4b7ae2eea26453dba91daefef6493','gAAAAABrOP36gIfIEwKJ6M6EBlNwfRKT3gUTbT1k3ruI1RtFTYWzlckx1iwynBjwbqKsOvVNX__i_U3XPF-SVWTPcLYyn7D8juDXmZ6-oCUyfY_tFRnjklOLz-jbtZc0dG0dsnjNJjQkYahantQuCE_t5_OJy2kIIFPLPIHS5-Jc8miiGCX05Vn3KVxOQKrSxccNTMCyCR9HNtg8ouy3pH7Lo4gpVvvfpo14upKAB5NWeHZei171IXF7Qfe7mOkrXVkaaoSDhPSZx0hrwru8lMx-KnDjhJn7RDlUPNt8QxhW3xywty-9ndY=','[["", "ConfigMap", "released", "motd"]]',1,0,'2027-01-02 13:39:06.376935','cli:operator','',1);
CREATE TABLE "sync_run" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "trigger" varchar(10) NOT NULL, "actor" text NOT NULL, "reason" text NOT NULL, "status" varchar(10) NOT NULL, "phase" text NOT NULL, "requested_at" datetime NOT NULL, "started_at" datetime NULL, "duration_ms" integer unsigned NULL CHECK ("duration_ms" >= 0), "error" text NOT NULL, "counts" text NOT NULL CHECK ((JSON_VALID("counts") OR "counts" IS NULL)), "quiet_passes" integer unsigned NOT NULL CHECK ("quiet_passes" >= 0), "last_pass_at" datetime NULL, "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED, "snapshot_id" bigint NULL REFERENCES "sync_snapshot" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "sync_run" VALUES(1,'schedule','','','changed','','2027-01-02 13:38:55.981207','2027-01-02 13:38:55.981342',153,'','{"created": 40}',19,'2027-01-02 13:39:01.946423','123',1);
INSERT INTO "sync_run" VALUES(2,'schedule','','','changed','','2027-01-02 13:39:02.292208','2027-01-02 13:39:02.292234',9,'','{"held": 3}',0,'2027-01-02 13:39:02.299108','123',2);
INSERT INTO "sync_run" VALUES(3,'schedule','','','changed','','2027-01-02 13:39:02.645386','2027-01-02 13:39:02.645410',20,'','{"deleted": 9, "updated": 2}',2,'2027-01-02 13:39:03.318081','123',3);
INSERT INTO "sync_run" VALUES(4,'schedule','','','changed','','2027-01-02 13:39:03.659460','2027-01-02 13:39:03.659485',9,'','{"held": 1}',1,'2027-01-02 13:39:04.024364','123',4);
INSERT INTO "sync_run" VALUES(5,'schedule','','','changed','','2027-01-02 13:39:04.118211','2027-01-02 13:39:04.118238',10,'','{"held": 3}',1,'2027-01-02 13:39:05.057276','123',5);
INSERT INTO "sync_run" VALUES(6,'command','cli:operator','','changed','','2027-01-02 13:39:05.643010','2027-01-02 13:39:05.643056',205,'','{"created": 3, "updated": 2}',0,'2027-01-02 13:39:05.844768','123',6);
INSERT INTO "sync_run" VALUES(7,'forced','token:ci','left in the queue','queued','','2027-01-02 13:39:07.452156',NULL,NULL,'','{}',0,NULL,'123',NULL);
CREATE TABLE "sync_scope" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "layer" varchar(10) NOT NULL, "first_seen" datetime NOT NULL, "last_seen" datetime NULL, "name" text NOT NULL, "labels" text NOT NULL CHECK ((JSON_VALID("labels") OR "labels" IS NULL)), "uid" text NOT NULL, "created_at" datetime NULL, "unconfirmed" bool NOT NULL, "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "sync_scope" VALUES(1,'observed','2027-01-02 13:38:56.129624',NULL,'pay','{}','uid-pay','2027-01-02 13:38:54.902834',0,'123');
INSERT INTO "sync_scope" VALUES(2,'observed','2027-01-02 13:38:56.129624',NULL,'old','{}','uid-old','2027-01-02 13:38:54.902872',0,'123');
INSERT INTO "sync_scope" VALUES(3,'observed','2027-01-02 13:38:56.129624',NULL,'ops','{}','uid-ops','2027-01-02 13:38:54.902903',0,'123');
INSERT INTO "sync_scope" VALUES(4,'observed','2027-01-02 13:38:56.129624',NULL,'web','{}','uid-web','2027-01-02 13:38:54.902947',0,'123');
INSERT INTO "sync_scope" VALUES(5,'published','2027-01-02 13:38:56.129624',NULL,'pay','{}','uid-pay','2027-01-02 13:38:54.902834',0,'123');
INSERT INTO "sync_scope" VALUES(6,'published','2027-01-02 13:38:56.129624',NULL,'old','{}','uid-old','2027-01-02 13:38:54.902872',0,'123');
INSERT INTO "sync_scope" VALUES(7,'published','2027-01-02 13:38:56.129624',NULL,'ops','{}','uid-ops','2027-01-02 13:38:54.902903',0,'123');
INSERT INTO "sync_scope" VALUES(8,'published','2027-01-02 13:38:56.129624',NULL,'web','{}','uid-web','2027-01-02 13:38:54.902947',0,'123');
CREATE TABLE "sync_signinattempt" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "account" varchar(64) NOT NULL, "browser" varchar(64) NOT NULL, "at" datetime NOT NULL);
CREATE TABLE "sync_snapshot" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "taken_at" datetime NOT NULL, "clusters" integer unsigned NOT NULL CHECK ("clusters" >= 0), "scopes" integer unsigned NOT NULL CHECK ("scopes" >= 0), "bindings" integer unsigned NOT NULL CHECK ("bindings" >= 0), "observed_clusters" integer unsigned NOT NULL CHECK ("observed_clusters" >= 0), "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "sync_snapshot" VALUES(1,'2027-01-02 13:38:56.129624',10,4,11,10,'123');
INSERT INTO "sync_snapshot" VALUES(2,'2027-01-02 13:39:02.299108',10,4,11,7,'123');
INSERT INTO "sync_snapshot" VALUES(3,'2027-01-02 13:39:02.663480',7,4,8,7,'123');
INSERT INTO "sync_snapshot" VALUES(4,'2027-01-02 13:39:03.666385',7,4,8,7,'123');
INSERT INTO "sync_snapshot" VALUES(5,'2027-01-02 13:39:04.126212',7,4,8,6,'123');
INSERT INTO "sync_snapshot" VALUES(6,'2027-01-02 13:39:05.844768',8,4,9,7,'123');
CREATE TABLE "sync_source" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "namespace" text NOT NULL, "name" text NOT NULL, "version" text NOT NULL, "delivery_id" bigint NOT NULL UNIQUE REFERENCES "sync_delivery" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "sync_source" VALUES(1,'released','a-manifest','215',4);
CREATE TABLE "sync_spending" ("project" varchar(20) NOT NULL PRIMARY KEY, "seconds" text NOT NULL CHECK ((JSON_VALID("seconds") OR "seconds" IS NULL)), "throttled_until" real NOT NULL);
INSERT INTO "sync_spending" VALUES('123','{"1798897137": 2, "1798897138": 5, "1798897139": 4, "1798897140": 4, "1798897141": 6, "1798897142": 2}',0.0);
CREATE TABLE "sync_survey" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "read_at" datetime NULL, "sets_error" text NOT NULL, "applications_error" text NOT NULL);
INSERT INTO "sync_survey" VALUES(1,'2027-01-02 13:39:03.918255','','');
CREATE TABLE "sync_teamentry" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "scope" text NOT NULL, "kind" varchar(16) NOT NULL, "name" text NOT NULL, "uid" text NOT NULL, "subject_kind" text NOT NULL, "subject" text NOT NULL, "role" text NOT NULL, "since" datetime NOT NULL, "until" datetime NULL, "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "sync_teamentry" VALUES(1,'pay','namespaces','payments','b3029d4c-9d29-43f6-ab95-8734ea4a535c','','','','2027-01-02 13:38:54.903072',NULL,'123');
INSERT INTO "sync_teamentry" VALUES(2,'pay','rbacrolebindings','viewers','98e96b34-0475-4f39-9335-747991462e01','group','payments@example.com','VIEW','2027-01-02 13:38:54.903098',NULL,'123');
CREATE TABLE "sync_teamgap" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "scope" text NOT NULL, "since" datetime NOT NULL, "until" datetime NOT NULL, "error" text NOT NULL, "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "sync_teamread" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "scope" text NOT NULL, "known_until" datetime NOT NULL, "read_at" datetime NULL, "attempted_at" datetime NULL, "error" text NOT NULL, "fleet_id" varchar(20) NOT NULL REFERENCES "sync_fleet" ("project") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_team_read" UNIQUE ("fleet_id", "scope"));
INSERT INTO "sync_teamread" VALUES(1,'old','2027-01-02 13:38:56.383810','2027-01-02 13:38:56.383810','2027-01-02 13:38:56.383810','','123');
INSERT INTO "sync_teamread" VALUES(2,'ops','2027-01-02 13:38:56.387656','2027-01-02 13:38:56.387656','2027-01-02 13:38:56.387656','','123');
INSERT INTO "sync_teamread" VALUES(3,'pay','2027-01-02 13:38:56.394426','2027-01-02 13:38:56.394426','2027-01-02 13:38:56.394426','','123');
INSERT INTO "sync_teamread" VALUES(4,'web','2027-01-02 13:38:57.107407','2027-01-02 13:38:57.107407','2027-01-02 13:38:57.107407','','123');
CREATE TABLE "sync_token" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" text NOT NULL, "digest" varchar(64) NOT NULL UNIQUE, "roles" text NOT NULL CHECK ((JSON_VALID("roles") OR "roles" IS NULL)), "created_at" datetime NOT NULL, "created_by" text NOT NULL, "expires_at" datetime NULL, "last_used_at" datetime NULL, "revoked_at" datetime NULL);
INSERT INTO "sync_token" VALUES(1,'ci','0c943700e7ec53de91092e4ca7e5c0f9b0a2d095d43116bb40078315928e0b13','["operator"]','2027-01-02 13:38:54.118094','cli:operator',NULL,'2027-01-02 13:39:00.213977',NULL);
INSERT INTO "sync_token" VALUES(2,'revoked','e6b9bcf34f78ee12d7930729d107d201a76ec222e05b3a50461730c016593697','["operator"]','2027-01-02 13:38:54.490652','cli:operator',NULL,NULL,'2027-01-02 13:38:54.887716');
CREATE TABLE "sync_trimmed" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "before" datetime NOT NULL);
INSERT INTO "sync_trimmed" VALUES(1,'1927-01-27 13:38:56.240112');
CREATE UNIQUE INDEX "auth_group_permissions_group_id_permission_id_0cd325b0_uniq" ON "auth_group_permissions" ("group_id", "permission_id");
CREATE INDEX "auth_group_permissions_group_id_b120cbf9" ON "auth_group_permissions" ("group_id");
CREATE INDEX "auth_group_permissions_permission_id_84c5c92e" ON "auth_group_permissions" ("permission_id");
CREATE UNIQUE INDEX "auth_user_groups_user_id_group_id_94350c0c_uniq" ON "auth_user_groups" ("user_id", "group_id");
CREATE INDEX "auth_user_groups_user_id_6a12ed8b" ON "auth_user_groups" ("user_id");
CREATE INDEX "auth_user_groups_group_id_97559544" ON "auth_user_groups" ("group_id");
CREATE UNIQUE INDEX "auth_user_user_permissions_user_id_permission_id_14a6b632_uniq" ON "auth_user_user_permissions" ("user_id", "permission_id");
CREATE INDEX "auth_user_user_permissions_user_id_a95ead1b" ON "auth_user_user_permissions" ("user_id");
CREATE INDEX "auth_user_user_permissions_permission_id_1fbb5f2c" ON "auth_user_user_permissions" ("permission_id");
CREATE INDEX "django_admin_log_content_type_id_c4bce8eb" ON "django_admin_log" ("content_type_id");
CREATE INDEX "django_admin_log_user_id_c564eba6" ON "django_admin_log" ("user_id");
CREATE UNIQUE INDEX "django_content_type_app_label_model_76bd3d3b_uniq" ON "django_content_type" ("app_label", "model");
CREATE UNIQUE INDEX "auth_permission_content_type_id_codename_01ab375a_uniq" ON "auth_permission" ("content_type_id", "codename");
CREATE INDEX "auth_permission_content_type_id_2f476e4b" ON "auth_permission" ("content_type_id");
CREATE INDEX "success_index" ON "django_q_task" ("group", "name", "func") WHERE "success";
CREATE INDEX "django_session_expire_date_a5c62663" ON "django_session" ("expire_date");
CREATE INDEX "expiring_grants" ON "sync_grant" ("expires_at") WHERE "ended_at" IS NULL;
CREATE INDEX "sync_application_application_set_aa5cbc16" ON "sync_application" ("application_set");
CREATE INDEX "sync_application_cluster_78b6fcb7" ON "sync_application" ("cluster");
CREATE INDEX "sync_operatoraction_at_b5a6f822" ON "sync_operatoraction" ("at");
CREATE INDEX "sync_presence_bundle_5781af07" ON "sync_presence" ("bundle");
CREATE INDEX "sync_presence_cluster_4b2c10bc" ON "sync_presence" ("cluster");
CREATE INDEX "sync_presence_until_4bc1c057" ON "sync_presence" ("until");
CREATE INDEX "sync_preview_done_ca194531" ON "sync_preview" ("done");
CREATE INDEX "sync_signinattempt_account_29853930" ON "sync_signinattempt" ("account");
CREATE INDEX "sync_grant_scope_7392738f" ON "sync_grant" ("scope");
CREATE INDEX "sync_grant_granted_at_e73d23bf" ON "sync_grant" ("granted_at");
CREATE INDEX "sync_abandonment_cluster_3a687115" ON "sync_abandonment" ("cluster");
CREATE INDEX "sync_abandonment_grant_id_ad4e1285" ON "sync_abandonment" ("grant_id");
CREATE INDEX "sync_membership_first_seen_dfad9b72" ON "sync_membership" ("first_seen");
CREATE INDEX "sync_membership_last_seen_374b333d" ON "sync_membership" ("last_seen");
CREATE INDEX "sync_membership_short_name_667e0d02" ON "sync_membership" ("short_name");
CREATE INDEX "sync_problem_subject_d209ef3c" ON "sync_problem" ("subject");
CREATE INDEX "sync_problem_fleet_id_95d2ed5f" ON "sync_problem" ("fleet_id");
CREATE INDEX "sync_restart_delivery_id_bdd38b70" ON "sync_restart" ("delivery_id");
CREATE INDEX "sync_bundle_revision_id_e1272af9" ON "sync_bundle" ("revision_id");
CREATE INDEX "sync_bundle_stable_id_aa269f56" ON "sync_bundle" ("stable_id");
CREATE INDEX "sync_run_actor_7ed070e9" ON "sync_run" ("actor");
CREATE INDEX "sync_run_requested_at_9ff210ce" ON "sync_run" ("requested_at");
CREATE INDEX "sync_run_duration_ms_9daa0a8f" ON "sync_run" ("duration_ms");
CREATE INDEX "sync_run_fleet_id_1c625834" ON "sync_run" ("fleet_id");
CREATE INDEX "sync_change_at_f02cfc7d" ON "sync_change" ("at");
CREATE INDEX "sync_change_bundle_4a6efaef" ON "sync_change" ("bundle");
CREATE INDEX "sync_change_run_id_aab7e8ca" ON "sync_change" ("run_id");
CREATE INDEX "sync_scope_first_seen_ca043a2f" ON "sync_scope" ("first_seen");
CREATE INDEX "sync_scope_last_seen_616ed67c" ON "sync_scope" ("last_seen");
CREATE INDEX "sync_snapshot_taken_at_d4bc2515" ON "sync_snapshot" ("taken_at");
CREATE INDEX "sync_snapshot_fleet_id_79f1beee" ON "sync_snapshot" ("fleet_id");
CREATE INDEX "sync_run_snapshot_id_c0a21c12" ON "sync_run" ("snapshot_id");
CREATE INDEX "sync_teamentry_scope_51b7590a" ON "sync_teamentry" ("scope");
CREATE INDEX "sync_teamentry_since_3951bfe6" ON "sync_teamentry" ("since");
CREATE INDEX "sync_teamgap_scope_af7ddc6d" ON "sync_teamgap" ("scope");
CREATE INDEX "sync_teamgap_until_b6366837" ON "sync_teamgap" ("until");
CREATE UNIQUE INDEX "one_token" ON "sync_token" ("name") WHERE "revoked_at" IS NULL;
CREATE UNIQUE INDEX "one_binding" ON "sync_binding" ("layer", "cluster", "scope") WHERE "last_seen" IS NULL;
CREATE INDEX "sync_binding_first_seen_f8da6187" ON "sync_binding" ("first_seen");
CREATE INDEX "sync_binding_last_seen_f9698026" ON "sync_binding" ("last_seen");
CREATE INDEX "sync_bindin_cluster_1cf71c_idx" ON "sync_binding" ("cluster", "layer");
CREATE INDEX "sync_bindin_scope_6e877d_idx" ON "sync_binding" ("scope", "layer", "last_seen");
CREATE INDEX "sync_answer_fleet_id_3d4bf514" ON "sync_answer" ("fleet_id");
CREATE INDEX "held_items" ON "sync_item" ("delivery_id") WHERE "needs_approval";
CREATE INDEX "sync_member_name_db16f0_idx" ON "sync_membership" ("name", "layer");
CREATE UNIQUE INDEX "one_membership" ON "sync_membership" ("layer", "name") WHERE "last_seen" IS NULL;
CREATE INDEX "sync_placement_authority_id_a7bcdf67" ON "sync_placement" ("authority_id");
CREATE INDEX "sync_removal_cluster_69d845f5" ON "sync_removal" ("cluster");
CREATE INDEX "sync_removal_scope_34f6e749" ON "sync_removal" ("scope");
CREATE INDEX "sync_removal_fleet_id_3d90ae41" ON "sync_removal" ("fleet_id");
CREATE INDEX "sync_revision_bundle_id_6104efc8" ON "sync_revision" ("bundle_id");
CREATE INDEX "sync_delivery_cluster_ce316f74" ON "sync_delivery" ("cluster");
CREATE INDEX "sync_delivery_due_at_45b387d5" ON "sync_delivery" ("due_at");
CREATE INDEX "sync_delivery_applied_id_31962816" ON "sync_delivery" ("applied_id");
CREATE INDEX "sync_delivery_begun_id_1b393239" ON "sync_delivery" ("begun_id");
CREATE INDEX "sync_delivery_wanted_id_0e16875d" ON "sync_delivery" ("wanted_id");
CREATE INDEX "leaving_deliveries" ON "sync_delivery" ("leaving_since") WHERE "leaving_since" IS NOT NULL;
CREATE INDEX "deliveries_by_state" ON "sync_delivery" ("state", "managed");
CREATE INDEX "sync_change_cluster_dab1b0_idx" ON "sync_change" ("cluster", "at");
CREATE INDEX "sync_change_scope_75609b_idx" ON "sync_change" ("scope", "at");
CREATE INDEX "sync_change_outcome_26c847_idx" ON "sync_change" ("outcome", "at");
CREATE INDEX "sync_change_kind_8729d5_idx" ON "sync_change" ("kind", "at");
CREATE INDEX "sync_scope_name_93c326_idx" ON "sync_scope" ("name", "layer");
CREATE UNIQUE INDEX "one_scope" ON "sync_scope" ("layer", "fleet_id", "name") WHERE "last_seen" IS NULL;
CREATE INDEX "sync_snapsh_fleet_i_59b290_idx" ON "sync_snapshot" ("fleet_id", "taken_at");
CREATE INDEX "sync_run_trigger_f75090_idx" ON "sync_run" ("trigger", "requested_at");
CREATE INDEX "sync_run_status_04c169_idx" ON "sync_run" ("status", "requested_at");
CREATE INDEX "sync_teamread_scope_846e0620" ON "sync_teamread" ("scope");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('django_migrations',38);
INSERT INTO "sqlite_sequence" VALUES('django_admin_log',0);
INSERT INTO "sqlite_sequence" VALUES('django_content_type',56);
INSERT INTO "sqlite_sequence" VALUES('auth_permission',224);
INSERT INTO "sqlite_sequence" VALUES('auth_group',3);
INSERT INTO "sqlite_sequence" VALUES('auth_user',2);
INSERT INTO "sqlite_sequence" VALUES('django_q_schedule',0);
INSERT INTO "sqlite_sequence" VALUES('sync_identity',0);
INSERT INTO "sqlite_sequence" VALUES('sync_item',23);
INSERT INTO "sqlite_sequence" VALUES('sync_placement',1);
INSERT INTO "sqlite_sequence" VALUES('sync_removal',7);
INSERT INTO "sqlite_sequence" VALUES('sync_revision',8);
INSERT INTO "sqlite_sequence" VALUES('sync_delivery',6);
INSERT INTO "sqlite_sequence" VALUES('sync_teamread',4);
INSERT INTO "sqlite_sequence" VALUES('sync_operatoraction',18);
INSERT INTO "sqlite_sequence" VALUES('auth_user_groups',3);
INSERT INTO "sqlite_sequence" VALUES('sync_token',2);
INSERT INTO "sqlite_sequence" VALUES('django_q_ormq',90);
INSERT INTO "sqlite_sequence" VALUES('sync_heartbeat',1);
INSERT INTO "sqlite_sequence" VALUES('sync_alignment',1);
INSERT INTO "sqlite_sequence" VALUES('sync_installation',1);
INSERT INTO "sqlite_sequence" VALUES('sync_membership',22);
INSERT INTO "sqlite_sequence" VALUES('sync_scope',8);
INSERT INTO "sqlite_sequence" VALUES('sync_binding',24);
INSERT INTO "sqlite_sequence" VALUES('sync_snapshot',6);
INSERT INTO "sqlite_sequence" VALUES('sync_answer',5);
INSERT INTO "sqlite_sequence" VALUES('sync_run',7);
INSERT INTO "sqlite_sequence" VALUES('sync_change',77);
INSERT INTO "sqlite_sequence" VALUES('sync_survey',1);
INSERT INTO "sqlite_sequence" VALUES('sync_applicationset',3);
INSERT INTO "sqlite_sequence" VALUES('sync_application',3);
INSERT INTO "sqlite_sequence" VALUES('sync_trimmed',1);
INSERT INTO "sqlite_sequence" VALUES('sync_teamentry',2);
INSERT INTO "sqlite_sequence" VALUES('sync_caller',1);
INSERT INTO "sqlite_sequence" VALUES('sync_signinattempt',1);
INSERT INTO "sqlite_sequence" VALUES('sync_bundle',6);
INSERT INTO "sqlite_sequence" VALUES('sync_authority',1);
INSERT INTO "sqlite_sequence" VALUES('sync_certificate',1);
INSERT INTO "sqlite_sequence" VALUES('sync_source',1);
INSERT INTO "sqlite_sequence" VALUES('sync_grant',2);
INSERT INTO "sqlite_sequence" VALUES('sync_presence',2);
INSERT INTO "sqlite_sequence" VALUES('sync_protection',1);
COMMIT;
